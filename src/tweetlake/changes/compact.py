"""Compaction: merging small segments, and folding marks into their columns."""

from collections import defaultdict
from collections.abc import Iterable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tweetlake.arrays import Ints
from tweetlake.changes.change import Change
from tweetlake.changes.rewriting import rewrite, rewrite_apart, unchanged
from tweetlake.engines.spark import Spark
from tweetlake.post import SCHEMA
from tweetlake.query.snapshot import MARK_KINDS
from tweetlake.store.manifest import Segment
from tweetlake.store.segments import SEGMENT_BYTES, SEGMENT_POSTS
from tweetlake.store.tables import MARKS
from tweetlake.store.tiers import FAN_IN, due_merges

_USUAL_COMPRESSION = 6


def compact(change: Change) -> pa.Table:
    before = change.manifest.copy()
    marks = _marks_by_segment(change)
    runs = [
        run for small in _small_segments(change, 0.5).values() for run in due_merges(small, _fullness, 1, eager=True)
    ]
    merging = {segment.name for run in runs for segment in run}
    runs += [[change.manifest.segments[name]] for name in marks if name not in merging]
    rewrite(change, runs, lambda segment, start, posts: _fold(posts, start, marks.get(segment.name, {})))
    change.manifest.tables.pop(MARKS.name, None)
    change.commit(eager=True)
    after = change.manifest
    counts = {
        "segments_before": len(before.segments),
        "segments_after": len(after.segments),
        "index_files_before": len(before.groups),
        "index_files_after": len(after.groups),
        "marks_folded": sum(file.rows for file in MARKS.files(before)),
    }
    return pa.Table.from_pylist([counts])


def merge_small_segments(
    change: Change, collections: Iterable[str], thorough: bool, spark: Spark | None = None
) -> bool:
    """Merges what many small commits have left, by size tiers. Returns whether anything was due.

    Segments over a tenth full are merged only if `thorough`: an ordinary load leaves too few of them to matter.
    """
    small = _small_segments(change, 0.5 if thorough else 1 / FAN_IN)
    runs = [run for collection in collections for run in due_merges(small[collection], _fullness, 1)]
    if spark:
        rewrite_apart(spark, change, [(run, unchanged) for run in runs])
    else:
        rewrite(change, runs, unchanged)
    return bool(runs)


def _fullness(segment: Segment) -> float:
    return max(segment.posts / SEGMENT_POSTS, segment.size * _USUAL_COMPRESSION / SEGMENT_BYTES)


def _small_segments(change: Change, at_most: float) -> dict[str, list[Segment]]:
    small = defaultdict(list)
    for segment in sorted(change.manifest.segments.values(), key=lambda segment: segment.first_sequence):
        if _fullness(segment) <= at_most:
            small[segment.collection].append(segment)
    return small


def _marks_by_segment(change: Change) -> dict[str, dict[str, tuple[Ints, Ints]]]:
    """For each segment and kind of mark that is not folded yet: ascending positions, and their loads."""
    marks: dict[str, dict[str, tuple[Ints, Ints]]] = defaultdict(dict)
    for (file, kind), (rows, loads) in change.snapshot.loose_marks.items():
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
