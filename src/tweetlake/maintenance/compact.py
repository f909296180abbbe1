"""Compaction: merging small segments, and folding marks into their columns."""

from collections import defaultdict

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tweetlake.model.post import SCHEMA
from tweetlake.query.snapshot import FOLDED_KINDS
from tweetlake.runtime.arrays import Ints, join, run_starts, to_ints
from tweetlake.store.tables import FINAL, MARKS
from tweetlake.store.tiers import due_merges
from tweetlake.write.merging import share_filled, small_segments
from tweetlake.write.rewriting import rewrite
from tweetlake.write.transaction import Transaction


def compact(transaction: Transaction) -> pa.Table:
    before = transaction.manifest.copy()
    table = MARKS.read(transaction.folder, MARKS.files(before))
    marks, staying = _foldable_marks(transaction, table)
    runs = [
        run
        for small in small_segments(transaction, 0.5).values()
        for run in due_merges(small, share_filled, 1, eager=True)
    ]
    merging = {segment.name for run in runs for segment in run}
    runs += [[transaction.manifest.segments[name]] for name in marks if name not in merging]
    rewrite(transaction, runs, lambda segment, start, posts: _fold(posts, start, marks.get(segment.name, {})))
    if len(staying) < len(table):
        transaction.manifest.tables.pop(MARKS.name)
        MARKS.append(transaction.folder, transaction.manifest, staying)
    transaction.commit(eager=True)
    after = transaction.manifest
    counts = {
        "segments_before": len(before.segments),
        "segments_after": len(after.segments),
        "index_files_before": len(before.groups),
        "index_files_after": len(after.groups),
        "marks_folded": len(table) - len(staying),
    }
    return pa.Table.from_pylist([counts])


def _foldable_marks(
    transaction: Transaction, table: pa.Table
) -> tuple[dict[str, dict[str, tuple[Ints, Ints]]], pa.Table]:
    """For each segment and kind of mark, ascending positions and their loads; and the marks that stay in the table.

    A column holds one step. So it takes only a capture's first mark, and only if no notice can take that back. The
    later ones stay, since `undo` may remove the first.
    """
    folded: dict[str, dict[str, tuple[Ints, Ints]]] = defaultdict(dict)
    staying, causes = [], to_ints(table["cause"])
    for (file, kind), marks in transaction.snapshot.loose_marks.items():
        stays = np.ones(len(marks.rows), bool)
        if kind in FOLDED_KINDS:
            is_free = ~np.isin(marks.rows, file[f"{kind}_in"].pairs(range(len(file[f"{kind}_in"].keys)))[1])
            final = np.flatnonzero((marks.reasons == FINAL) & (marks.loads == causes[marks.places]) & is_free)
            final = final[np.lexsort((marks.loads[final], file.places(marks.rows[final])))]
            first = final[run_starts(marks.rows[final])]
            stays[first], start = False, 0
            for name, positions in file.by_segment(file.places(marks.rows[first])).items():
                folded[name][kind] = positions, marks.loads[first[start : (start := start + len(positions))]]
        staying.append(marks.places[stays])
    return dict(folded), table.take(np.sort(join(staying)))


def _fold(posts: pa.Table, start: int, marks: dict[str, tuple[Ints, Ints]]) -> pa.Table:
    for kind in FOLDED_KINDS:
        if kind in marks:
            positions, loads = marks[kind]
            inside = slice(*positions.searchsorted([start, start + len(posts)]))
            marked = np.full(len(posts), -1)
            marked[positions[inside] - start] = loads[inside]
            earliest = pc.min_element_wise(posts[f"{kind}_in"], pa.array(marked, mask=marked < 0))
            posts = posts.set_column(SCHEMA.get_field_index(f"{kind}_in"), f"{kind}_in", earliest)
    return posts
