"""A lake's folder, with its latest snapshot kept between questions."""

from collections.abc import Callable

from tweetlake.query.snapshot import OldFormatError, Snapshot
from tweetlake.store.folder import Folder


class OpenLake:
    def __init__(self, folder: Folder, upgrade: Callable[[Folder], None], conceals_deleted: bool = False) -> None:
        self.folder, self._upgrade, self._conceals_deleted = folder, upgrade, conceals_deleted
        self._snapshot: Snapshot | None = None

    def latest(self) -> Snapshot:
        try:
            snapshot = Snapshot.latest(self.folder, self._snapshot)
        except OldFormatError:
            self._upgrade(self.folder)
            snapshot = Snapshot.latest(self.folder)
        self._snapshot = snapshot
        snapshot.conceals_deleted = self._conceals_deleted
        return snapshot

    def latest_if_any(self) -> Snapshot | None:
        return self.latest() if self.folder.is_lake() else None
