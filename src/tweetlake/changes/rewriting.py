"""Replacing segments with ones that hold their edited posts."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial

import pyarrow as pa

from tweetlake.arrays import gathered
from tweetlake.changes.change import Change
from tweetlake.changes.sealing import OpenGroup
from tweetlake.engines.lanes import map_apart, processes_for
from tweetlake.engines.spark import Spark
from tweetlake.index.catalog import index_path
from tweetlake.post import FULL_SCHEMA, SCHEMA
from tweetlake.query.fetch import in_threads
from tweetlake.store.files import publish
from tweetlake.store.folder import Folder
from tweetlake.store.manifest import Segment
from tweetlake.store.segments import ROW_GROUP_POSTS, SegmentWriter, in_runs, is_enriched, row_groups

# Changes one row group of a segment. It also gets the position of its first row in the segment.
Edit = Callable[[Segment, int, pa.Table], pa.Table]
# Segments that become one.
Merger = Sequence[Segment]
_ROW_GROUP_BYTES = 8 << 20


def rewrite(change: Change, mergers: Sequence[Merger], edit: Edit, in_workers: bool = False) -> None:
    """`in_workers` is for an edit that can be sent to other processes, and that runs much Python."""
    sizes = {number: sum(segment.posts for segment in merger) for number, merger in enumerate(mergers)}
    runs = [[mergers[number] for number in run] for run in in_runs(sizes)]
    work = partial(_rewritten, change.folder, edit)
    if in_workers:
        _replace(change, mergers, map_apart(work, [(run,) for run in runs], processes_for(sum(sizes.values()))))
    else:
        _replace(change, mergers, in_threads(work, runs))


def rewrite_apart(spark: Spark, change: Change, jobs: Sequence[tuple[Merger, Edit]]) -> None:
    """As `rewrite`, but on executors, and with an edit for each merger."""
    _replace(change, [merger for merger, _ in jobs], spark.map(_published, [(change.folder, *job) for job in jobs]))


def annotated(folder: Folder, segment: Segment, edit: Edit) -> Segment:
    """For an edit of the enriched columns alone. It builds no index, since `Change.swap` keeps the one there is."""
    writer = SegmentWriter(folder, FULL_SCHEMA)
    for posts in _edited(folder, [segment], edit, FULL_SCHEMA):
        writer.write(posts)
    return writer.close()


def unchanged(segment: Segment, start: int, posts: pa.Table) -> pa.Table:
    return posts


def _replace(change: Change, mergers: Iterable[Merger], groups: Iterable[list[Segment]]) -> None:
    change.remove(segment.name for merger in mergers for segment in merger)
    for segments in filter(None, groups):
        change.add(*segments)


def _published(folder: Folder, merger: Merger, edit: Edit) -> list[Segment]:
    for segment in (segments := _rewritten(folder, edit, [merger])):
        publish(folder.segment(segment.name))
        publish(index_path(folder, segment.name))
    return segments


def _rewritten(folder: Folder, edit: Edit, mergers: Sequence[Merger]) -> list[Segment]:
    target = OpenGroup(folder)
    for merger in mergers:
        schema = FULL_SCHEMA if any(is_enriched(folder.segment(segment.name)) for segment in merger) else SCHEMA
        for posts in _edited(folder, merger, edit, schema):
            target.write(posts)
        target.end_segment()
    return target.seal()


def _edited(folder: Folder, merger: Merger, edit: Edit, schema: pa.Schema) -> Iterator[pa.Table]:
    def one_by_one() -> Iterator[pa.Table]:
        groups = [(group, segment) for segment in merger for group in row_groups(folder.segment(segment.name))]
        done = dict.fromkeys(merger, 0)
        for group, segment in sorted(groups, key=lambda pair: pair[0].first_sequence):
            posts = group.read(schema.names)
            yield edit(segment, done[segment], posts)
            done[segment] += len(posts)

    # An executor's folder for a lake in a store starts empty.
    folder.posts.mkdir(parents=True, exist_ok=True)
    return gathered(one_by_one(), ROW_GROUP_POSTS // 2, _ROW_GROUP_BYTES)
