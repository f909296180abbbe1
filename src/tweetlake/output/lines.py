"""Turning batches into lines of text: plainly while they are few, and else with compiled code in threads."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import chain

import pyarrow as pa

from tweetlake.output.line_layout import Layout
from tweetlake.runtime.streams import in_slices

# Below this, the plain way is done about as soon as numba has loaded.
_FEW_BYTES = 64 << 20
# To learn whether there is more than that. It is limited, so that a sparse selection still starts to flow.
_BATCHES_AHEAD = 64

Lines = bytes | memoryview


def in_lines(
    reader: pa.RecordBatchReader, plainly: Callable[[pa.RecordBatch], Lines], layout: Layout
) -> Iterator[Lines]:
    batches, size = in_slices(reader), 0
    waiting: list[pa.RecordBatch] = []
    for batch in batches:
        waiting.append(batch)
        if (size := size + batch.nbytes) > _FEW_BYTES:
            from tweetlake.output.line_loops import lines_of
            from tweetlake.query.fetch import in_threads

            yield from in_threads(partial(lines_of, layout=layout), chain(waiting, batches))
            return
        if len(waiting) > _BATCHES_AHEAD:
            yield plainly(waiting.pop(0))
    yield from map(plainly, waiting)
