"""From marks, which name captures by `sequence`, to the rows of index files."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tweetlake.index.lookup import Lookup
from tweetlake.index.reading import IndexFile
from tweetlake.runtime.arrays import Ints, Mask, distinct, run_starts, to_ints, to_mask
from tweetlake.store.tables import UNTIMED


class Marks(NamedTuple):
    """The marks of one kind in one file, sorted by row, by reason and then from first to last."""

    rows: Ints
    reasons: Ints
    loads: Ints
    sets: Mask
    # Each mark's place in the table of marks.
    places: Ints

    def rows_as_of(self, as_of: int | None) -> Ints:
        holding = slice(None) if as_of is None else self.loads <= as_of
        rows, reasons, sets = self.rows[holding], self.reasons[holding], self.sets[holding]
        is_last = np.roll(run_starts(rows) | run_starts(reasons), -1)
        return distinct(rows[is_last & sets])


def resolve_marks(table: pa.Table, files: list[IndexFile]) -> dict[tuple[IndexFile, str], Marks]:
    lookup = Lookup(files)
    places, rows = lookup.find("id", table["id"])
    is_named = lookup.values("sequence", rows) == to_ints(table["sequence"])[places]
    places, rows = places[is_named], rows[is_named]
    reasons, loads, causes, orders = (to_ints(table[name])[places] for name in ("reason", "load", "cause", "order"))
    # Notices without a time come after those with one, in the order of loading.
    order = np.lexsort((orders, np.where(orders >= UNTIMED, causes, 0), reasons, rows))
    places, rows, reasons, loads = places[order], rows[order], reasons[order], loads[order]
    sets, resolved = to_mask(table["sets"])[places], {}
    for kind in pc.unique(table["kind"]).to_pylist():
        of_kind = np.flatnonzero(to_mask(pc.equal(table["kind"], kind))[places])
        for file, within, listed in lookup.by_file(rows[of_kind]):
            chosen = of_kind[within]
            resolved[file, kind] = Marks(listed, reasons[chosen], loads[chosen], sets[chosen], places[chosen])
    return resolved
