"""The one write path: take the write lock, replace some segments with others, and commit."""

import json
import time
import warnings
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from functools import partial
from pathlib import Path

from msgspec import structs

from tweetlake.errors import IndexerError, LakeError, LoadWarning, TweetlakeError
from tweetlake.index.catalog import (
    GROUP_POSTS,
    index_path,
    open_group,
    remove_unused_filters,
    remove_unused_marked_rows,
)
from tweetlake.index.definitions import BUILT_IN
from tweetlake.index.reading import IndexFile
from tweetlake.index.sets import user_sets
from tweetlake.index.sidecars import holds_any, open_sidecar
from tweetlake.index.writing import merge
from tweetlake.model.steps import current_step
from tweetlake.model.version import VERSION
from tweetlake.query.snapshot import Snapshot
from tweetlake.runtime.workers import run_in_worker
from tweetlake.store.commits import GRACE_SECONDS, commit, locked_for_writing, make_folder
from tweetlake.store.files import new_name
from tweetlake.store.folder import Folder
from tweetlake.store.head import NO_COMMIT, Head, read_head
from tweetlake.store.link_tables import LINK_TABLES, PAGES
from tweetlake.store.manifest import IndexGroup, Manifest, Segment, listed_files
from tweetlake.store.row_copies import remove_unused_copies
from tweetlake.store.tables import HISTORY, NOTICES, SIDE_TABLES
from tweetlake.store.tiers import due_merges

_SMALL_MERGE_POSTS = 500_000
# An index file loses its dead rows when it is this small, or when one row in so many is dead.
_CHEAP_REWRITE_POSTS, _ROWS_FOR_EACH_DEAD = 50_000, 4
_HEX = "[0-9a-f]" * 20


class Transaction:
    """A change to a lake. It edits `manifest`, a copy of the snapshot's, and nothing is visible until `commit`."""

    def __init__(self, snapshot: Snapshot) -> None:
        self.folder = snapshot.folder
        # A commit leaves the merges of index files that have more posts than this to others.
        self.most_merged_posts = GROUP_POSTS
        # Where large merges run, if not in a process on this machine.
        self.run_merge: Callable[..., None] | None = None
        # Whether no index file may keep the words of a segment that is gone.
        self.erases_from_indexes = False
        self._step = current_step()
        self._start(snapshot)

    def number(self) -> int:
        """The number of this step. It takes the next one, unless the lake's last step is this one.

        So what `--as-of N` selects cannot change once N is finished, or a later step has committed.
        """
        if self._step.number != self.manifest.last_step:
            self.next_step()
        return self.manifest.last_step

    def next_step(self) -> int:
        """Takes a new number, for a command that makes several steps."""
        self._step.number = self.manifest.last_step = self.manifest.last_step + 1
        self._posts[self._step.number] = 0
        return self._step.number

    def count(self, posts: int) -> None:
        """Adds to the posts that the history gives for this step."""
        self._posts[self.number()] += posts

    def revise(self, first_step: int) -> None:
        """Records that this step changes what `first_step` and the later ones select."""
        self.manifest.revisions.append((self.number(), first_step))

    def add(self, *segments: Segment, group: str | None = None) -> IndexFile:
        """Adds finished segments and the index file that covers them. By default that has the first one's name."""
        self.manifest.segments |= {segment.name: segment for segment in segments}
        self.manifest.groups.append(
            added := IndexGroup(group or segments[0].name, tuple(segment.name for segment in segments))
        )
        self._files[added.name] = open_group(self.folder, added)
        return self._files[added.name]

    def live_files(self) -> list[IndexFile]:
        """The index files of the changed manifest that cover any of its segments."""
        live = (
            (self._files[group.name], [name for name in group.segments if name in self.manifest.segments])
            for group in self.manifest.groups
        )
        return [file.covering(segments) for file, segments in live if segments]

    def new_files(self) -> list[IndexFile]:
        """Those of the live files that the last commit did not have."""
        known = {file.path for file in self.snapshot.files}
        return [file for file in self.live_files() if file.path not in known]

    def remove(self, names: Iterable[str]) -> None:
        for name in names:
            del self.manifest.segments[name]

    def commit(self, eager: bool = False, more: bool = False) -> None:
        """Merges the index files and side tables that are due, or with `eager` all that fit together, and commits.

        `more` says that the command may go on to change answers. Its step then finishes when the command does.
        """
        if self.manifest.annotations:
            from tweetlake.write.given_values import tend_annotations

            tend_annotations(self.folder, self.manifest, self.new_files(), eager)
        self.merge_indexes(eager)
        self._update_user_indexes()
        for table in (*SIDE_TABLES, *LINK_TABLES):
            table.merge(self.folder, self.manifest, eager)
        if self.manifest != self.snapshot.manifest:
            self._record_step(more)
        retired = self.manifest.retired
        self.manifest.retired = {name: at for name, at in retired.items() if time.time() - at < GRACE_SECONDS}
        if self.manifest == self.snapshot.manifest:
            return
        before, after = (
            {group.name for group in manifest.groups} for manifest in (self.snapshot.manifest, self.manifest)
        )
        is_remote = self.folder.store.is_remote
        if is_remote:
            for name in after - before:
                self.folder.store.publish(index_path(self.folder, name), keep_cached=True)
        head = commit(self.folder, self.snapshot.head, self.manifest)
        if is_remote:
            for name in {*before, *self._files} - after:
                self.folder.store.remove(index_path(self.folder, name))
        sweep(self.folder, head.manifest, self._started)
        self._start(Snapshot(self.folder, head, self._files))

    def _start(self, snapshot: Snapshot) -> None:
        self.snapshot, self.manifest = snapshot, snapshot.manifest.copy()
        self._files = dict(snapshot.opened)
        self._started = time.time()
        # The steps of the next commit, and how many posts each has brought or changed.
        self._posts: Counter[int] = Counter()

    def _record_step(self, more: bool) -> None:
        # Removing files that are out of use is no step.
        if structs.replace(self.manifest, retired={}) == structs.replace(self.snapshot.manifest, retired={}):
            return
        self.count(0)
        about = self._step.command, json.dumps(self._step.options(), ensure_ascii=False), VERSION, datetime.now(UTC)
        rows = [(number, *about, posts) for number, posts in self._posts.items()]
        HISTORY.append(self.folder, self.manifest, HISTORY.table_of(rows))
        HISTORY.merge(self.folder, self.manifest, eager=False)
        self.manifest.running = more
        self._step.finish = partial(_finish_step, self.folder, self.manifest.last_step) if more else None

    def _update_user_indexes(self) -> None:
        known = {index_set.name for index_set in user_sets(self.snapshot.manifest)}
        for index_set in user_sets(self.manifest):
            try:
                for group in self.manifest.groups:
                    if group.name not in self.snapshot.opened or index_set.name not in known:
                        open_sidecar(self.folder, group.name, open_group(self.folder, group), index_set)
            except IndexerError as error:
                # Posts matter more than an index, which the first question that needs it completes.
                warnings.warn(f"{error} The posts are kept.", LoadWarning, stacklevel=2)

    def merge_indexes(self, eager: bool = False) -> None:
        segments = self.manifest.segments
        groups = [
            IndexGroup(group.name, kept)
            for group in self.manifest.groups
            if (kept := tuple(name for name in group.segments if name in segments))
        ]
        for members in due_merges(groups, self.manifest.posts_in, GROUP_POSTS, eager):
            if sum(map(self.manifest.posts_in, members)) <= self.most_merged_posts:
                groups = self._replaced(groups, members, self.merger(members))
        # A merge with nothing takes the dead rows out of a file.
        for group in list(groups):
            if (file := self._files.get(group.name)) and (dead := file.rows - self.manifest.posts_in(group)):
                is_cheap = file.rows <= max(_CHEAP_REWRITE_POSTS, dead * _ROWS_FOR_EACH_DEAD)
                if is_cheap or eager or self.erases_from_indexes:
                    groups = self._replaced(groups, [group], self.merger([group]))
        self.manifest.groups = groups
        self._open_new_groups()

    def use_merged(self, members: list[IndexGroup], merged: Path) -> None:
        """Replaces groups with a file that their `merger` has written."""
        self.manifest.groups = self._replaced(self.manifest.groups, members, merged.rename)
        self._open_new_groups()

    def _open_new_groups(self) -> None:
        new = [group for group in self.manifest.groups if group.name not in self._files]
        self._files |= {group.name: open_group(self.folder, group) for group in new}

    def _replaced(
        self, groups: list[IndexGroup], members: list[IndexGroup], write: Callable[[Path], object]
    ) -> list[IndexGroup]:
        merged = IndexGroup(new_name("group"), tuple(name for group in members for name in group.segments))
        write(index_path(self.folder, merged.name))
        return [merged if group == members[0] else group for group in groups if group not in members[1:]]

    def merger(self, members: list[IndexGroup]) -> Callable[[Path], None]:
        """A function that writes one index file for these groups. It may be called without the write lock."""
        for group in members:
            # This process may have mapped a file that has since been deleted.
            open_group(self.folder, group)
        sources = [index_path(self.folder, group.name) for group in members]
        segments = [name for group in members for name in group.segments]
        run = (
            partial(self.run_merge or run_in_worker, merge)
            if sum(map(self.manifest.posts_in, members)) > _SMALL_MERGE_POSTS
            else merge
        )
        return lambda target: run(target, sources, segments, list(BUILT_IN.values()))


@contextmanager
def open_transaction(
    folder: Folder,
    previous: Snapshot | None = None,
    on_wait: Callable[[], None] = lambda: None,
    upgrading: bool = False,
) -> Iterator[Transaction]:
    """Takes the write lock and starts a transaction. If it fails, its uncommitted files are removed."""
    try:
        make_folder(folder)
        with locked_for_writing(folder, on_wait):
            started = time.time()
            if (head := read_head(folder)).version == NO_COMMIT:
                commit(folder, head, Manifest())
            try:
                # An old lake's index files are of no use to its upgrade.
                yield Transaction(
                    Snapshot(folder, _without_indexes(head), {}) if upgrading else Snapshot.latest(folder, previous)
                )
            except BaseException:
                with suppress(OSError, TweetlakeError):
                    sweep(folder, read_head(folder).manifest, started)
                raise
    except OSError as error:
        raise LakeError(
            f"The lake at {folder.location} cannot be written: {error.strerror or error}. "
            "What was committed is safe. Mend the cause, then run the command again."
        ) from error


def _without_indexes(head: Head) -> Head:
    return head._replace(manifest=structs.replace(head.manifest, groups=[]))


def _finish_step(folder: Folder, number: int) -> None:
    with open_transaction(folder) as transaction:
        if transaction.manifest.last_step == number:
            transaction.manifest.running = False
            transaction.commit()


def sweep(folder: Folder, manifest: Manifest, since: float) -> None:
    """Removes index files that are out of use, and unlisted segments and tables written after `since`.

    The caller must hold the write lock.
    """
    indexed = [
        *(group.name for group in manifest.groups),
        *(file.name for file in NOTICES.files(manifest) + PAGES.files(manifest)),
    ]
    in_use = {*listed_files(folder, manifest), *(folder.root / name for name in manifest.retired)}
    in_use |= {index_path(folder, name) for name in indexed}
    # File times come from a coarser clock.
    recent = (path for path in _data_files(folder) if path not in in_use and path.stat().st_mtime >= since - 2)
    for path in [*recent, *folder.indexes.glob(f"[a-z]*-{_HEX}.v*.index")]:
        if path not in in_use:
            path.unlink(missing_ok=True)
    user_set_names = [index_set.name for index_set in user_sets(manifest)]
    for path in folder.indexes.glob(f"[a-z]*-{_HEX}.*.v*.index"):
        group, name, *_ = path.name.split(".")
        # A file that is built on demand outlives its group, so that the next question need not start afresh.
        if group not in indexed and (not since or name in user_set_names or not holds_any(path, manifest.segments)):
            path.unlink(missing_ok=True)
    remove_unused_filters(folder, manifest)
    remove_unused_marked_rows(folder, manifest)
    remove_unused_copies(folder, manifest.segments)
    # A reader that rebuilds an index writes without the write lock, so its partial file may be in use for a while.
    for path in folder.indexes.glob(f".partial-*{_HEX}.index"):
        with suppress(FileNotFoundError):
            if path.stat().st_mtime < time.time() - GRACE_SECONDS:
                path.unlink()


def _data_files(folder: Folder) -> Iterator[Path]:
    yield from folder.posts.glob(f"segment-{_HEX}.parquet")
    yield from folder.root.glob(f"pages/pages-{_HEX}.warc.gz")
    yield from folder.tables.glob(f"*-{_HEX}.parquet")
