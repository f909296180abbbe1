"""What all methods of a lake share: where it is, and its latest commit."""

import os

from tweetlake.query.snapshot import Snapshot
from tweetlake.store.folder import Folder

PathName = str | os.PathLike[str]


class LakeBase:
    def __init__(self, path: PathName | None = None, *, conceal_deleted: bool = False) -> None:
        name = os.fspath(path or os.environ.get("TWEETLAKE_LAKE") or "lake")
        self._folder = Folder.named(name)
        # For a lake in an object store, `path` is its folder in the cache.
        self.path = self._folder.root
        self.location = self._folder.location
        self._snapshot: Snapshot | None = None
        self._conceals_deleted = conceal_deleted

    def exists(self) -> bool:
        return self._folder.is_lake()

    def _latest(self) -> Snapshot:
        snapshot = self._snapshot = Snapshot.latest(self._folder, self._snapshot)
        snapshot.conceals_deleted = self._conceals_deleted
        return snapshot
