"""A lake's folder, with its latest snapshot kept between questions."""

from tweetlake.query.snapshot import Snapshot
from tweetlake.store.folder import Folder


class OpenLake:
    def __init__(self, folder: Folder, conceals_deleted: bool = False) -> None:
        self.folder, self._conceals_deleted = folder, conceals_deleted
        self._snapshot: Snapshot | None = None

    def latest(self) -> Snapshot:
        snapshot = self._snapshot = Snapshot.latest(self.folder, self._snapshot)
        snapshot.conceals_deleted = self._conceals_deleted
        return snapshot

    def latest_if_any(self) -> Snapshot | None:
        return self.latest() if self.folder.is_lake() else None
