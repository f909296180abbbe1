"""Merging what a follower's many commits leave, without holding the next commit up."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

from tweetlake.index.catalog import GROUP_POSTS, index_path
from tweetlake.query.snapshot import Snapshot
from tweetlake.store.folder import Folder
from tweetlake.store.manifest import IndexGroup, Segment
from tweetlake.store.tiers import due_merges
from tweetlake.write.background_merge import BackgroundMerge
from tweetlake.write.merging import due_segment_merges
from tweetlake.write.rewriting import merged_into, rewrite, unchanged
from tweetlake.write.transaction import Transaction, open_transaction

# A merge of up to this many posts takes about as long as a commit, and is done on the spot.
_QUICK_POSTS = 10_000


class _MergedSegments(NamedTuple):
    segment: Segment
    # Its file and its index file, each with its place in the lake.
    moves: dict[Path, Path]


class _MergedIndexes(NamedTuple):
    members: list[IndexGroup]
    path: Path


class FollowerMerges:
    """Segments and index files have a thread each, since a large index file takes as long as many segments."""

    def __init__(self, folder: Folder, collection: str) -> None:
        self._folder, self._collection = folder, collection
        self._segments: BackgroundMerge[_MergedSegments] = BackgroundMerge(folder)
        self._indexes: BackgroundMerge[_MergedIndexes] = BackgroundMerge(folder)

    def spare(self, transaction: Transaction) -> None:
        """Keeps slow merges out of the transaction's commits."""
        transaction.most_merged_posts = _QUICK_POSTS

    def advance(self, transaction: Transaction) -> None:
        """After a commit: commits the merges that are finished or quick, and starts the others that are due."""
        self._take_finished(transaction)
        due = due_segment_merges(transaction, [self._collection], thorough=True)
        slow = [run for run in due if sum(segment.posts for segment in run) > _QUICK_POSTS]
        quick = [run for run in due if run not in slow and self._segments.segments.isdisjoint(_names(run))]
        rewrite(transaction, quick, unchanged)
        if transaction.manifest != transaction.snapshot.manifest:
            transaction.commit()
        if slow:
            self._segments.start(_names(slow[0]), partial(_merge_segments, self._folder, slow[0]))
        # A merged segment comes with an index file, so merging those of its parts would be wasted.
        leaving = self._segments.segments.union(*map(_names, slow))
        staying = [group for group in transaction.manifest.groups if leaving.isdisjoint(group.segments)]
        if not self._indexes.segments and (runs := due_merges(staying, transaction.manifest.posts_in, GROUP_POSTS)):
            segments = [name for group in runs[0] for name in group.segments]
            merge = partial(_merge_indexes, runs[0], transaction.merger(runs[0]))
            self._indexes.start(segments, merge, is_daemon=True)

    def finish(self, previous: Snapshot | None) -> None:
        """Waits for the merge of segments, which takes a moment, and commits what is finished."""
        if self._segments.segments or self._indexes.segments:
            with open_transaction(self._folder, previous) as transaction:
                self.spare(transaction)
                self._take_finished(transaction, wait=True)
                transaction.commit()

    def abandon(self) -> None:
        self._indexes.abandon()
        self._segments.abandon()

    def _take_finished(self, transaction: Transaction, wait: bool = False) -> None:
        manifest, parts = transaction.manifest, self._segments.segments
        with self._indexes.taken() as indexes:
            if indexes and indexes.path.exists() and all(member in manifest.groups for member in indexes.members):
                transaction.use_merged(*indexes)
        with self._segments.taken(wait) as merged:
            if merged and all(path.exists() for path in merged.moves) and parts <= manifest.segments.keys():
                for path, target in merged.moves.items():
                    path.rename(target)
                transaction.remove(parts)
                transaction.add(merged.segment)


def _names(segments: list[Segment]) -> list[str]:
    return [segment.name for segment in segments]


def _merge_segments(folder: Folder, parts: list[Segment], scratch: Path) -> _MergedSegments:
    (target := Folder(scratch)).posts.mkdir()
    (segment,) = merged_into(target, folder, parts)
    moves = {place(target, segment.name): place(folder, segment.name) for place in (Folder.segment, index_path)}
    return _MergedSegments(segment, moves)


def _merge_indexes(members: list[IndexGroup], merger: Callable[[Path], None], scratch: Path) -> _MergedIndexes:
    # One level down, so that the merge cannot make the scratch folder again once it has been removed.
    merger(path := scratch / "indexes" / "merged.index")
    return _MergedIndexes(members, path)
