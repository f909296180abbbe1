"""A lake as one commit left it: its index files, and the rows that marks hide."""

from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from tweetlake.errors import LakeError
from tweetlake.index.catalog import forget_cached, open_existing, open_group
from tweetlake.index.definitions import TRAITS
from tweetlake.index.reading import IndexFile
from tweetlake.model.notices import DELETED, EDITED, PRIVATE, REPLACED, WITHHELD
from tweetlake.query.indexes import LakeIndexes
from tweetlake.query.rows import merged
from tweetlake.runtime.arrays import Ints
from tweetlake.store.folder import Folder
from tweetlake.store.head import Head, is_current, read_head
from tweetlake.store.manifest import FORMAT_VERSION

if TYPE_CHECKING:
    from tweetlake.query.marks import Marks

# The kinds of mark that compaction folds into a column, such as `deleted_in`.
FOLDED_KINDS = (REPLACED, DELETED)
# The kinds that a post may have by its own record, with the trait that says so.
_TRAIT_OF = {PRIVATE: "is:private", WITHHELD: "is:withheld", EDITED: "is:edited"}


class OldFormatError(LakeError):
    """The lake must be upgraded before it is used."""


class Snapshot:
    # Whether deleted, private and hidden posts are out of reach, even if asked for or as of a step before their notice.
    conceals_deleted = False

    def __init__(self, folder: Folder, head: Head, opened: dict[str, IndexFile]) -> None:
        self.folder, self.head, self.manifest = folder, head, head.manifest
        # Mapped now, so that a writer may merge and remove them while a question runs.
        self.opened = {
            group.name: (opened.get(group.name) or open_group(folder, group)).covering(group.segments)
            for group in self.manifest.groups
        }
        self.files = list(self.opened.values())
        self.indexes = LakeIndexes(self, self.opened)
        self._marked: dict[tuple[IndexFile, str], Ints] = {}
        # A cache for `select`: the copies that lose to one in another collection, by load and origin terms.
        self.known_repeats: dict[str, list[Ints]] = {}

    @classmethod
    def latest(cls, folder: Folder, previous: "Snapshot | None" = None) -> "Snapshot":
        if previous and is_current(folder, previous.head):
            return previous
        opened = dict(previous.opened) if previous else {}
        while True:
            if (head := read_head(folder)).manifest.format < FORMAT_VERSION:
                raise OldFormatError(f"The lake at {folder.location} has an older format. Any question upgrades it.")
            for group in head.manifest.groups:
                if group.name not in opened and (file := open_existing(folder, group.name, group.segments)):
                    opened[group.name] = file
            # A file may be missing only because a writer has just merged it. Then there is no need to rebuild it.
            if all(group.name in opened for group in head.manifest.groups) or is_current(folder, head):
                snapshot = cls(folder, head, opened)
                if folder.store.is_remote:
                    forget_cached(folder, head)
                return snapshot

    def marked(self, file: IndexFile, kind: str, as_of: int | None = None) -> Ints:
        """The ascending rows that have a mark of this kind, in the table of marks or in a column."""
        if as_of is not None:
            return self._find_marked(file, kind, as_of)
        if (file, kind) not in self._marked:
            self._marked[file, kind] = self._find_marked(file, kind, None)
        return self._marked[file, kind]

    @cached_property
    def may_conceal(self) -> bool:
        """False if no post is deleted, private, hidden or scrubbed."""
        return bool(self.manifest.tables.get("notices")) or any(len(self.marked(file, PRIVATE)) for file in self.files)

    @cached_property
    def loose_marks(self) -> "dict[tuple[IndexFile, str], Marks]":
        """The rows that the table of marks points to."""
        if not (tables := self.manifest.tables.get("marks")):
            return {}
        from tweetlake.query.marks import resolve_marks

        return resolve_marks(self.folder, tables, self.files)

    def _find_marked(self, file: IndexFile, kind: str, as_of: int | None) -> Ints:
        found = [marks.rows_as_of(as_of)] if (marks := self.loose_marks.get((file, kind))) else []
        if kind in FOLDED_KINDS and len((index := file[f"{kind}_in"]).keys):
            found.append(np.sort(index.pairs(index.keys.between(None, as_of))[1]))
        if kind in _TRAIT_OF and len(codes := np.flatnonzero(file["traits"].keys.numbers & TRAITS[_TRAIT_OF[kind]])):
            found.append(np.sort(file["traits"].pairs(codes)[1]))
        return merged(found)
