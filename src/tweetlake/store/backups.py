"""A backup folder: each of a lake's immutable files once, and a manifest for each point in time."""

import hashlib
import json
import os
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

import msgspec
import pyarrow as pa
import pyarrow.parquet as pq

from tweetlake.errors import LakeError, NetworkError, TweetlakeError
from tweetlake.model.post import TIME
from tweetlake.store.files import new_name
from tweetlake.store.folder import Folder
from tweetlake.store.head import read_head
from tweetlake.store.manifest import Manifest, decode_json, listed_files
from tweetlake.store.stores import Store, locate
from tweetlake.store.tables import WITHDRAWALS, unlogged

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
        self._log = root / "withdrawals"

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

    def note_in(self, lake: Folder) -> None:
        """Tells a lake about this backup, so that its withdrawals reach it. A read-only lake makes none."""
        with suppress(OSError, NetworkError):
            note = lake.root / f"backups/{hashlib.sha256(os.fsencode(self.root)).hexdigest()[:20]}.json"
            # Not msgspec, which refuses a path that is not valid Unicode.
            lake.store.write_bytes(note, json.dumps(self.location).encode())

    def withdrawals(self) -> pa.Table:
        """The backup's log of withdrawals. It belongs to no point, so it holds for all and is never pruned."""
        tables = [WITHDRAWALS.schema.empty_table()]
        for name in sorted(name for name in self.store.names_in(self._log) if name[0] != "."):
            try:
                content = pa.BufferReader(self.store.read_bytes(self._log / name))
                tables.append(pq.ParquetFile(content, page_checksum_verification=True).read())
            except (OSError, pa.ArrowInvalid) as error:
                raise LakeError(
                    f"{self.store.location(self._log / name)} is damaged ({error}), and it lists withdrawals. "
                    "Move it away, and back the lake up again to write them afresh."
                ) from error
        return pa.concat_tables(tables)

    def log_withdrawals(self, lake: Folder, manifest: Manifest) -> None:
        """Adds a lake's withdrawals to the log. It only adds a file, so it need not wait for a running backup."""
        if len(new := unlogged(WITHDRAWALS.read(lake, WITHDRAWALS.files(manifest)), self.withdrawals())):
            pq.write_table(new, content := pa.BufferOutputStream(), compression="zstd", write_page_checksum=True)
            path = self._log / f"{new_name(WITHDRAWALS.name)}.parquet"
            self.store.write_bytes(path, content.getvalue().to_pybytes())
            self.store.publish(self.root)

    def _point(self, path: Path) -> Point:
        try:
            stored = decode_json(self.store.read_bytes(path), StoredPoint)
            created_at = datetime.fromisoformat(stored.created_at)
            return Point(int(path.stem), created_at, Manifest.from_json(stored.manifest), stored.commit)
        except ValueError as error:
            raise LakeError(f"{path} is damaged ({error}). Move it away to use the other points.") from error


def known_backups(lake: Folder) -> Iterator[tuple[str, Backup | None, list[Point]]]:
    """Each backup that the lake was copied to or restored from, with its location and points. None if not at hand."""
    identity = read_head(lake).manifest.identity
    for note in _json_files(lake.store, lake.root / "backups"):
        location = json.loads(lake.store.read_bytes(note))
        try:
            points = (backup := Backup.named(location)).points()
        except (TweetlakeError, OSError):
            yield location, None, []
        else:
            # The folder may have been given to another lake since.
            if {point.manifest.identity for point in points} <= {identity, ""}:
                yield location, backup, points


def _json_files(store: Store, directory: Path) -> list[Path]:
    names = sorted(store.names_in(directory))
    return [directory / name for name in names if name.endswith(".json") and name[0] != "."]
