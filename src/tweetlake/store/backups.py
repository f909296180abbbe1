"""A backup folder: each of a lake's immutable files once, and a manifest for each point in time."""

import json
import os
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

import msgspec
import pyarrow as pa

from tweetlake.errors import LakeError, NetworkError
from tweetlake.model.post import TIME
from tweetlake.store.folder import Folder
from tweetlake.store.manifest import Manifest, decode_json, listed_files
from tweetlake.store.stores import Store, locate

BACKUP_MARKER = "tweetlake-backup.txt"
_POINTS = pa.schema(
    {"point": pa.int64(), "created_at": TIME, "load": pa.int64(), "posts": pa.int64(), "bytes": pa.int64()}
)


class Point(NamedTuple):
    number: int
    created_at: datetime
    manifest: Manifest
    # The number of the lake's manifest, which grows with each commit. 0 if the point does not state it.
    commit: int


class StoredPoint(msgspec.Struct, kw_only=True):
    """A point as its file has it."""

    created_at: str
    commit: int = 0
    manifest: msgspec.Raw


class Backup:
    def __init__(self, root: Path, store: Store) -> None:
        self.root, self.store, self.location = root, store, store.location(root)
        self.files = Folder(root / "files", store)

    @classmethod
    def named(cls, name: str | os.PathLike[str]) -> "Backup":
        """The backup at a path, or at an address such as `s3://bucket/prefix`."""
        return cls(*locate(name))

    def points(self) -> list[Point]:
        if not self.store.exists(self.root / BACKUP_MARKER):
            raise LakeError(f"There is no backup at {self.location}. Make one with `tweetlake backup`.")
        return sorted(map(self._point, _json_files(self.store, self.root / "points")), key=lambda point: point.number)

    def described(self, points: list[Point]) -> pa.Table:
        """A row for each point. `posts` counts every stored copy."""
        rows = [
            (
                number,
                at,
                manifest.last_step,
                sum(segment.posts for segment in manifest.segments.values()),
                sum(file.size for file in listed_files(self.files, manifest).values()),
            )
            for number, at, manifest, _ in points
        ]
        return pa.Table.from_struct_array(pa.array(rows, pa.struct(_POINTS)))

    def _point(self, path: Path) -> Point:
        try:
            stored = decode_json(self.store.read_bytes(path), StoredPoint)
            created_at = datetime.fromisoformat(stored.created_at)
            return Point(int(path.stem), created_at, Manifest.from_json(stored.manifest), stored.commit)
        except ValueError as error:
            raise LakeError(f"{path} is damaged ({error}). Move it away to use the other points.") from error


def backups_holding(lake: Folder, first_load: int) -> Iterator[str]:
    """The backups of a lake that were made after a load, with their points."""
    for note in _json_files(lake.store, lake.root / "backups"):
        backup = Backup.named(json.loads(lake.store.read_bytes(note)))
        try:
            if numbers := [str(point.number) for point in backup.points() if point.manifest.last_step >= first_load]:
                noun = "points" if len(numbers) > 1 else "point"
                yield f"{backup.location} ({noun} {', '.join(numbers)})"
        except (LakeError, NetworkError, OSError):
            yield f"{backup.location} (not at hand)"


def _json_files(store: Store, directory: Path) -> list[Path]:
    names = sorted(store.names_in(directory))
    return [directory / name for name in names if name.endswith(".json") and name[0] != "."]
