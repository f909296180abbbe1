"""What all methods of a lake share: where it is, and its latest commit."""

import os

from tweetlake.query.snapshot import Snapshot
from tweetlake.store.files import exists, path_named, shown
from tweetlake.store.folder import MARKER, Folder

PathName = str | os.PathLike[str]


class LakeBase:
    def __init__(self, path: PathName | None = None, *, conceal_deleted: bool = False) -> None:
        name = os.fspath(path or os.environ.get("TWEETLAKE_LAKE") or "lake")
        # For a lake in an object store, `path` is its folder in the cache.
        self.path = path_named(name)
        self.location = shown(self.path)
        self._folder = Folder(self.path)
        self._snapshot: Snapshot | None = None
        self._conceals_deleted = conceal_deleted

    def exists(self) -> bool:
        return exists(self.path / MARKER)

    def _latest(self) -> Snapshot:
        snapshot = self._snapshot = Snapshot.latest(self._folder, self._snapshot)
        snapshot.conceals_deleted = self._conceals_deleted
        return snapshot
