"""A backup folder: each of a lake's immutable files once, and a manifest for each point in time."""

import hashlib
import json
import os
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
import pyarrow as pa

from tweetlake.errors import LakeError, NetworkError, UsageError
from tweetlake.model.post import TIME
from tweetlake.store.files import completing, flush
from tweetlake.store.folder import Folder
from tweetlake.store.head import Head, is_current, read_head
from tweetlake.store.manifest import Manifest, decode_json, listed_files
from tweetlake.store.stores import Store, locate
from tweetlake.store.tables import LEDGER, WITHDRAWALS, SideTable
from tweetlake.store.write_lock import confirm_lock, write_lock

_MARKER = "tweetlake-backup.txt"
_ABOUT = """This folder holds backups of a tweetlake lake. Bring one back with `tweetlake restore`.

points/  a JSON manifest for each point in time, with the SHA-256 of each of its files
files/   the Parquet and WARC files that they name, each once
"""
_POINTS = pa.schema(
    {"point": pa.int64(), "created_at": TIME, "load": pa.int64(), "posts": pa.int64(), "bytes": pa.int64()}
)


class Point(NamedTuple):
    number: int
    created_at: datetime
    manifest: Manifest
    # The number of the lake's manifest, which grows with each commit. 0 if the point does not state it.
    commit: int


class _StoredPoint(msgspec.Struct, kw_only=True):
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
        if not self.store.exists(self.root / _MARKER):
            raise LakeError(f"There is no backup at {self.location}. Make one with `tweetlake backup`.")
        return sorted(map(self._point, _json_files(self.store, self.root / "points")), key=lambda point: point.number)

    def described(self, points: list[Point]) -> pa.Table:
        """A row for each point. `posts` counts every stored copy."""
        rows = [
            (
                number,
                at,
                manifest.last_load,
                sum(segment.posts for segment in manifest.segments.values()),
                sum(file.size for file in listed_files(self.files, manifest).values()),
            )
            for number, at, manifest, _ in points
        ]
        return pa.Table.from_struct_array(pa.array(rows, pa.struct(_POINTS)))

    def add(self, lake: Folder, keep: int | None, verify: bool) -> pa.Table:
        read_head(lake)
        if self.root.resolve().is_relative_to(lake.root.resolve()):
            raise UsageError("A backup cannot lie inside its lake. Name a folder elsewhere, best on another disk.")
        is_taken = self.store.holds_anything(self.root)
        if is_taken and not self.store.exists(self.root / _MARKER):
            raise UsageError(f"{self.location} holds other files and is not a backup. Name a new or empty folder.")
        if not is_taken:
            self.store.write_bytes(self.root / _MARKER, _ABOUT.encode())
        with write_lock(self.store, self.root):
            # Read under the lock, so that of two backups at once the later has the later commit.
            points, head = self.points(), read_head(lake)
            if head.manifest.identity and {point.manifest.identity for point in points} - {head.manifest.identity, ""}:
                raise UsageError(f"{self.location} holds backups of another lake. Name a folder for this one.")
            if points and not self._descends_from(points[-1], lake, head):
                raise UsageError(
                    f"The lake at {lake.location} lacks changes that point {points[-1].number} of "
                    f"{self.location} has: it is an older copy, or was restored from an older point. "
                    "Back up the current lake, or name a new folder for this one. Nothing was changed."
                )
            # Pruning makes the points that stay the only copy.
            verify = verify or (keep is not None and len(points) >= keep)
            while True:
                try:
                    copied = copy_files(lake, self.files, head.manifest, verify)
                    break
                except LakeError:
                    # A withdrawal, or an hour of other writes, may have removed a file meanwhile.
                    if is_current(lake, head):
                        raise
                    head = read_head(lake)
            confirm_lock(self.store, self.root)
            point = Point(points[-1].number + 1 if points else 1, datetime.now(UTC), head.manifest, head.number)
            points.append(point)
            stored = _StoredPoint(
                created_at=point.created_at.isoformat(),
                commit=point.commit,
                manifest=msgspec.Raw(head.manifest.to_json()),
            )
            self.store.write_bytes(self.root / f"points/{point.number}.json", msgspec.json.encode(stored))
            pruned = self._prune(points, keep or len(points))
        with suppress(OSError, NetworkError):
            note = lake.root / f"backups/{hashlib.sha256(os.fsencode(self.root)).hexdigest()[:20]}.json"
            # Not msgspec, which refuses a path that is not valid Unicode.
            lake.store.write_bytes(note, json.dumps(self.location).encode())
        return self.described([point]).append_column("copied_bytes", [[copied]]).append_column("pruned", [[pruned]])

    def _descends_from(self, point: Point, lake: Folder, head: Head) -> bool:
        """Whether the lake has all the changes that the point has.

        The lake's identity cannot tell, since a stale copy of its folder has the same one.
        """
        then, now = point.manifest, head.manifest
        if head.number < point.commit or now.last_load < then.last_load or now.next_sequence < then.next_sequence:
            return False

        def rows(table: SideTable, columns: list[str]) -> list[set[tuple[Any, ...]]]:
            """The point's and the lake's, from the files that they do not share."""
            shared = set(table.files(then)) & set(table.files(now))
            tables = (
                table.read(folder, [file for file in table.files(manifest) if file not in shared], columns)
                for folder, manifest in ((self.files, then), (lake, now))
            )
            return [set(zip(*found.to_pydict().values(), strict=True)) for found in tables]

        withdrawn_then, withdrawn_now = rows(WITHDRAWALS, ["kind", "id"])
        loaded_then, loaded_now = rows(LEDGER, ["load", "loaded_at"])
        # `undo` and `drop` remove whole loads, but no number is given twice.
        reused = {load for load, _ in loaded_then - loaded_now} & {load for load, _ in loaded_now}
        return withdrawn_then <= withdrawn_now and not reused

    def _prune(self, points: list[Point], keep: int) -> int:
        """Removes all but the last `keep` points, and returns how many went.

        Points go before their files, so that none is ever listed without them.
        """
        for point in points[:-keep]:
            self.store.remove(self.root / f"points/{point.number}.json")
        self.store.publish(self.root / "points")
        needed = {path for point in points[-keep:] for path in listed_files(self.files, point.manifest)}
        directories = [self.files.root / name for name in self.store.names_in(self.files.root)]
        for path in [
            *(directory / name for directory in directories for name in self.store.names_in(directory)),
            *self.root.glob("points/.partial-*"),
        ]:
            if path not in needed:
                self.store.remove(path)
        return len(points[:-keep])

    def _point(self, path: Path) -> Point:
        try:
            stored = decode_json(self.store.read_bytes(path), _StoredPoint)
            created_at = datetime.fromisoformat(stored.created_at)
            return Point(int(path.stem), created_at, Manifest.from_json(stored.manifest), stored.commit)
        except ValueError as error:
            raise LakeError(f"{path} is damaged ({error}). Move it away to use the other points.") from error


def backups_holding(lake: Folder, first_load: int) -> Iterator[str]:
    """The backups of a lake that were made after a load, with their points."""
    for note in _json_files(lake.store, lake.root / "backups"):
        backup = Backup.named(json.loads(lake.store.read_bytes(note)))
        try:
            if numbers := [str(point.number) for point in backup.points() if point.manifest.last_load >= first_load]:
                noun = "points" if len(numbers) > 1 else "point"
                yield f"{backup.location} ({noun} {', '.join(numbers)})"
        except (LakeError, NetworkError, OSError):
            yield f"{backup.location} (not at hand)"


def copy_files(source: Folder, target: Folder, manifest: Manifest, verify_old: bool) -> int:
    """Copies the files that the target lacks, checking each on the way. Returns the bytes copied."""

    def copy(path: Path) -> int:
        name, listed = path.relative_to(source.root), files[path]
        copied = target.root / name
        # A file that the source has lost is an error even if the target has it, or a nightly run would never tell.
        both_have_it = source.store.size_of(path) == listed.size and target.store.size_of(copied) == listed.size
        if both_have_it and (not verify_old or target.store.sha256_of(copied) == listed.sha256):
            return 0
        copy_checked(source, target, name, listed.sha256)
        return listed.size

    files = listed_files(source, manifest)
    # More threads than cores, since some wait for the disk.
    with ThreadPoolExecutor(6) as pool:
        size = sum(pool.map(copy, files))
    for directory in [*target.root.glob("*/"), *([target.root] if files else [])]:
        target.store.publish(directory)
    return size


def copy_checked(source: Folder, target: Folder, name: Path | str, sha256: str) -> None:
    """Copies one file, named relative to both folders, unless its checksum differs."""
    original, copy = source.root / name, target.root / name
    damaged = LakeError(
        f"{source.store.location(original)} is missing or damaged, so it was not copied. "
        "`tweetlake check` says what a lake's file held."
    )
    if not source.store.exists(original):
        raise damaged
    copy.parent.mkdir(parents=True, exist_ok=True)
    digest, buffer = hashlib.sha256(), memoryview(bytearray(1 << 20))
    with completing(copy) as partial:
        with source.store.open_input(original) as reader, partial.open("wb") as writer:
            while size := reader.readinto(buffer):  # type: ignore[attr-defined]
                digest.update(buffer[:size])
                writer.write(buffer[:size])
        if digest.hexdigest() != sha256:
            raise damaged
        flush(partial)
    target.store.publish(copy)


def _json_files(store: Store, directory: Path) -> list[Path]:
    names = sorted(store.names_in(directory))
    return [directory / name for name in names if name.endswith(".json") and name[0] != "."]
