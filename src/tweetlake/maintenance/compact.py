"""Compaction: merging small segments, and folding marks into their columns."""

from collections import defaultdict

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tweetlake.model.post import SCHEMA
from tweetlake.query.snapshot import MARK_KINDS
from tweetlake.runtime.arrays import Ints
from tweetlake.store.tables import MARKS
from tweetlake.store.tiers import due_merges
from tweetlake.write.merging import share_filled, small_segments
from tweetlake.write.rewriting import rewrite
from tweetlake.write.transaction import Transaction


def compact(transaction: Transaction) -> pa.Table:
    before = transaction.manifest.copy()
    marks = _marks_by_segment(transaction)
    runs = [
        run
        for small in small_segments(transaction, 0.5).values()
        for run in due_merges(small, share_filled, 1, eager=True)
    ]
    merging = {segment.name for run in runs for segment in run}
    runs += [[transaction.manifest.segments[name]] for name in marks if name not in merging]
    rewrite(transaction, runs, lambda segment, start, posts: _fold(posts, start, marks.get(segment.name, {})))
    transaction.manifest.tables.pop(MARKS.name, None)
    transaction.commit(eager=True)
    after = transaction.manifest
    counts = {
        "segments_before": len(before.segments),
        "segments_after": len(after.segments),
        "index_files_before": len(before.groups),
        "index_files_after": len(after.groups),
        "marks_folded": sum(file.rows for file in MARKS.files(before)),
    }
    return pa.Table.from_pylist([counts])


def _marks_by_segment(transaction: Transaction) -> dict[str, dict[str, tuple[Ints, Ints]]]:
    """For each segment and kind of mark that is not folded yet: ascending positions, and their loads."""
    marks: dict[str, dict[str, tuple[Ints, Ints]]] = defaultdict(dict)
    for (file, kind), (rows, loads) in transaction.snapshot.loose_marks.items():
        places = file.places(rows)
        order = np.argsort(places)
        start = 0
        for name, positions in file.by_segment(places[order]).items():
            marks[name][kind] = positions, loads[order[start : start + len(positions)]]
            start += len(positions)
    return dict(marks)


def _fold(posts: pa.Table, start: int, marks: dict[str, tuple[Ints, Ints]]) -> pa.Table:
    for kind in MARK_KINDS:
        if kind in marks:
            positions, loads = marks[kind]
            inside = slice(*positions.searchsorted([start, start + len(posts)]))
            marked = np.full(len(posts), -1)
            marked[positions[inside] - start] = loads[inside]
            earliest = pc.min_element_wise(posts[f"{kind}_in"], pa.array(marked, mask=marked < 0))
            posts = posts.set_column(SCHEMA.get_field_index(f"{kind}_in"), f"{kind}_in", earliest)
    return posts
