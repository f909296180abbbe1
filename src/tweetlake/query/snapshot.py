"""A lake as one commit left it: its index files, and the rows that marks hide."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from tweetlake.index.catalog import forget_cached, open_existing, open_group
from tweetlake.index.reading import IndexFile
from tweetlake.query.indexes import LakeIndexes
from tweetlake.runtime.arrays import NO_INTS, Ints, join, run_starts
from tweetlake.store.folder import Folder
from tweetlake.store.head import Head, is_current, read_head

MARK_KINDS = ("replaced", "deleted")


class Marked(NamedTuple):
    """Ascending rows, each with the number of the first load that marked it."""

    rows: Ints = NO_INTS
    loads: Ints = NO_INTS


class Snapshot:
    # Whether deleted and private posts are out of reach, even for `is:deleted` and as of a load before a deletion.
    conceals_deleted = False

    def __init__(self, folder: Folder, head: Head, opened: dict[str, IndexFile]) -> None:
        self.folder, self.head, self.manifest = folder, head, head.manifest
        # Mapped now, so that a writer may merge and remove them while a question runs.
        self.opened = {
            group.name: opened.get(group.name) or open_group(folder, group) for group in self.manifest.groups
        }
        self.files = list(self.opened.values())
        self.indexes = LakeIndexes(folder, self.manifest, self.opened)
        self._marked: dict[tuple[IndexFile, str], Marked] = {}
        # A cache for `select`: the copies that lose to one in another collection, by load and origin terms.
        self.known_repeats: dict[str, list[Ints]] = {}

    @classmethod
    def latest(cls, folder: Folder, previous: "Snapshot | None" = None) -> "Snapshot":
        if previous and is_current(folder, previous.head):
            return previous
        opened = dict(previous.opened) if previous else {}
        while True:
            head = read_head(folder)
            for group in head.manifest.groups:
                if group.name not in opened and (file := open_existing(folder, group.name, group.segments)):
                    opened[group.name] = file
            # A file may be missing only because a writer has just merged it. Then there is no need to rebuild it.
            if all(group.name in opened for group in head.manifest.groups) or is_current(folder, head):
                snapshot = cls(folder, head, opened)
                if folder.store.is_remote:
                    forget_cached(folder, head)
                return snapshot

    def marked(self, file: IndexFile, kind: str) -> Marked:
        """The rows with a mark of this kind, whether or not compaction has folded it into a column."""
        if (file, kind) not in self._marked:
            index = file[f"{kind}_in"]
            places, rows = index.pairs(range(len(index.keys)))
            loose = self.loose_marks.get((file, kind), Marked())
            self._marked[file, kind] = _earliest(
                join([rows, loose.rows]), join([index.keys.numbers[places], loose.loads])
            )
        return self._marked[file, kind]

    def hidden(self, file: IndexFile, kind: str, as_of: int | None) -> Ints:
        rows, loads = self.marked(file, kind)
        return rows if as_of is None else rows[loads <= as_of]

    @cached_property
    def loose_marks(self) -> dict[tuple[IndexFile, str], Marked]:
        """The rows that the table of marks points to."""
        if not self.manifest.tables.get("marks"):
            return {}
        from tweetlake.query.marks import resolve_marks

        return {key: _earliest(*found) for key, found in resolve_marks(self.folder, self.manifest, self.files).items()}


def _earliest(rows: Ints, loads: Ints) -> Marked:
    if not len(rows):
        return Marked()
    order = np.lexsort((loads, rows))
    order = order[run_starts(rows[order])]
    return Marked(rows[order], loads[order])
