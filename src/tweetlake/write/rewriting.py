"""Replacing segments with ones that hold their edited posts."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial

import pyarrow as pa

from tweetlake.index.catalog import index_path
from tweetlake.model.post import SCHEMA
from tweetlake.query.fetch import in_threads
from tweetlake.runtime.arrays import gathered
from tweetlake.runtime.spark import Spark
from tweetlake.runtime.workers import map_in_workers, processes_for
from tweetlake.store.folder import Folder
from tweetlake.store.manifest import Segment
from tweetlake.store.segments import ROW_GROUP_POSTS, in_runs, row_groups
from tweetlake.write.group_writer import GroupWriter
from tweetlake.write.transaction import Transaction

# Changes one row group of a segment. It also gets the position of its first row in the segment.
Edit = Callable[[Segment, int, pa.Table], pa.Table]
# Segments that are rewritten as one.
Merger = Sequence[Segment]
_ROW_GROUP_BYTES = 8 << 20


def rewrite(transaction: Transaction, mergers: Sequence[Merger], edit: Edit, in_workers: bool = False) -> None:
    """Replaces each merger's segments with one that holds their edited posts.

    `in_workers` suits an edit that runs much Python and can be sent to other processes.
    """
    sizes = {number: sum(segment.posts for segment in merger) for number, merger in enumerate(mergers)}
    runs = [[mergers[number] for number in run] for run in in_runs(sizes)]
    work = partial(_rewritten, transaction.folder, edit)
    if in_workers:
        _replace(
            transaction, mergers, map_in_workers(work, [(run,) for run in runs], processes_for(sum(sizes.values())))
        )
    else:
        _replace(transaction, mergers, in_threads(work, runs))


def rewrite_on_spark(spark: Spark, transaction: Transaction, jobs: Sequence[tuple[Merger, Edit]]) -> None:
    """As `rewrite`, but on executors, and with an edit for each merger."""
    _replace(
        transaction, [merger for merger, _ in jobs], spark.map(_published, [(transaction.folder, *job) for job in jobs])
    )


def unchanged(segment: Segment, start: int, posts: pa.Table) -> pa.Table:
    return posts


def _replace(transaction: Transaction, mergers: Iterable[Merger], groups: Iterable[list[Segment]]) -> None:
    transaction.remove(segment.name for merger in mergers for segment in merger)
    for segments in filter(None, groups):
        transaction.add(*segments)


def _published(folder: Folder, merger: Merger, edit: Edit) -> list[Segment]:
    for segment in (segments := _rewritten(folder, edit, [merger])):
        folder.store.publish(folder.segment(segment.name))
        folder.store.publish(index_path(folder, segment.name))
    return segments


def merged_into(target: Folder, folder: Folder, merger: Merger) -> list[Segment]:
    """Writes the merged segment and its index file to another folder, for which no lock is needed."""
    return _rewritten(folder, unchanged, [merger], target)


def _rewritten(folder: Folder, edit: Edit, mergers: Sequence[Merger], into: Folder | None = None) -> list[Segment]:
    target = GroupWriter(into or folder)
    for merger in mergers:
        for posts in _edited(folder, merger, edit):
            target.write(posts)
        target.end_segment()
    return target.finish()


def _edited(folder: Folder, merger: Merger, edit: Edit) -> Iterator[pa.Table]:
    def one_by_one() -> Iterator[pa.Table]:
        groups = [(group, segment) for segment in merger for group in row_groups(folder, segment.name)]
        done = dict.fromkeys(merger, 0)
        for group, segment in sorted(groups, key=lambda pair: pair[0].first_sequence):
            posts = group.read(SCHEMA.names)
            yield edit(segment, done[segment], posts)
            done[segment] += len(posts)

    # An executor's folder for a lake in a store starts empty.
    folder.posts.mkdir(parents=True, exist_ok=True)
    return gathered(one_by_one(), ROW_GROUP_POSTS // 2, _ROW_GROUP_BYTES)
