"""Numbering the rows of a source that have no id and are otherwise the same."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tweetlake.model.post import MADE_UP
from tweetlake.runtime.arrays import Ints


class Twins:
    """Completes the made-up ids of one source with the number of identical records that came before."""

    def __init__(self) -> None:
        # Sorted runs of 60-bit hashes, each at least twice as long as the next: 8 bytes a record.
        self._runs: list[Ints] = []

    def __bool__(self) -> bool:
        return bool(self._runs)

    def number(self, ids: pa.Array, made_up: list[int]) -> pa.Array:
        mask = np.zeros(len(ids), bool)
        mask[made_up] = True
        stems = ids.filter(mask)
        hashes = np.array([int(stem[len(MADE_UP) :][:15], 16) for stem in stems.to_pylist()], np.int64)
        order = np.argsort(hashes, kind="stable")
        run = hashes[order]
        earlier = np.arange(len(run)) - run.searchsorted(run)
        for other in self._runs:
            earlier += other.searchsorted(run, "right") - other.searchsorted(run)
        while self._runs and len(self._runs[-1]) < 2 * len(run):
            run = np.sort(np.concatenate([self._runs.pop(), run]))
        self._runs.append(run)
        numbers = pa.array(earlier[np.argsort(order)]).cast(pa.string())
        return pc.replace_with_mask(ids, mask, pc.binary_join_element_wise(stems, numbers, "-"))
