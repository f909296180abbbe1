"""Adding a point to a backup, and pruning the oldest."""

import hashlib
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import msgspec
import pyarrow as pa

from tweetlake.errors import LakeError, UsageError
from tweetlake.store.backups import BACKUP_MARKER, Backup, Point, StoredPoint
from tweetlake.store.files import completing, flush
from tweetlake.store.folder import Folder
from tweetlake.store.head import Head, is_current, read_head
from tweetlake.store.manifest import Manifest, listed_files
from tweetlake.store.tables import HISTORY, LEDGER, WITHDRAWALS, SideTable
from tweetlake.store.write_lock import confirm_lock, write_lock

_ABOUT = """This folder holds backups of a tweetlake lake. Bring one back with `tweetlake restore`.

points/       a JSON manifest for each point in time, with the SHA-256 of each of its files
files/        the Parquet and WARC files that they name, each once
withdrawals/  what has been withdrawn from the lake, which no restore brings back
"""


def add_point(backup: Backup, lake: Folder, keep: int | None, verify: bool) -> pa.Table:
    read_head(lake)
    if backup.root.resolve().is_relative_to(lake.root.resolve()):
        raise UsageError("A backup cannot lie inside its lake. Name a folder elsewhere, best on another disk.")
    is_taken = backup.store.holds_anything(backup.root)
    if is_taken and not backup.store.exists(backup.root / BACKUP_MARKER):
        raise UsageError(f"{backup.location} holds other files and is not a backup. Name a new or empty folder.")
    if not is_taken:
        backup.store.write_bytes(backup.root / BACKUP_MARKER, _ABOUT.encode())
    with write_lock(backup.store, backup.root):
        # Read under the lock, so that of two backups at once the later has the later commit.
        points, head = backup.points(), read_head(lake)
        if head.manifest.identity and {point.manifest.identity for point in points} - {head.manifest.identity, ""}:
            raise UsageError(f"{backup.location} holds backups of another lake. Name a folder for this one.")
        if points and not _descends_from(backup, points[-1], lake, head):
            raise UsageError(
                f"The lake at {lake.location} lacks changes that point {points[-1].number} of "
                f"{backup.location} has: it is an older copy, or was restored from an older point. "
                "Back up the current lake, or name a new folder for this one. Nothing was changed."
            )
        backup.note_in(lake)
        # Pruning makes the points that stay the only copy.
        verify = verify or (keep is not None and len(points) >= keep)
        while True:
            try:
                copied = copy_files(lake, backup.files, head.manifest, verify)
                break
            except LakeError:
                # A withdrawal, or an hour of other writes, may have removed a file meanwhile.
                if is_current(lake, head):
                    raise
                head = read_head(lake)
        backup.log_withdrawals(lake, head.manifest)
        confirm_lock(backup.store, backup.root)
        point = Point(points[-1].number + 1 if points else 1, datetime.now(UTC), head.manifest, head.number)
        points.append(point)
        stored = StoredPoint(
            created_at=point.created_at.isoformat(),
            commit=point.commit,
            manifest=msgspec.Raw(head.manifest.to_json()),
        )
        backup.store.write_bytes(backup.root / f"points/{point.number}.json", msgspec.json.encode(stored))
        pruned = _prune(backup, points, keep or len(points))
    return backup.described([point]).append_column("copied_bytes", [[copied]]).append_column("pruned", [[pruned]])


def _descends_from(backup: Backup, point: Point, lake: Folder, head: Head) -> bool:
    """Whether the lake has all the changes that the point has.

    The lake's identity cannot tell, since a stale copy of its folder has the same one.
    """
    then, now = point.manifest, head.manifest

    def rows(table: SideTable, columns: list[str]) -> list[set[tuple[Any, ...]]]:
        """The point's and the lake's, from the files that they do not share."""
        shared = set(table.files(then)) & set(table.files(now))
        tables = (
            table.read(folder, [file for file in table.files(manifest) if file not in shared], columns)
            for folder, manifest in ((backup.files, then), (lake, now))
        )
        return [set(zip(*found.to_pydict().values(), strict=True)) for found in tables]

    if HISTORY.files(then):
        steps_then, steps_now = rows(HISTORY, ["number", "at"])
        return steps_then <= steps_now
    # A point from before lakes had a history.
    if head.number < point.commit or now.last_step < then.last_step or now.next_sequence < then.next_sequence:
        return False
    withdrawn_then, withdrawn_now = rows(WITHDRAWALS, ["kind", "id"])
    loaded_then, loaded_now = rows(LEDGER, ["load", "loaded_at"])
    # `undo` and `drop` remove whole loads, but no number is given twice.
    reused = {load for load, _ in loaded_then - loaded_now} & {load for load, _ in loaded_now}
    return withdrawn_then <= withdrawn_now and not reused


def _prune(backup: Backup, points: list[Point], keep: int) -> int:
    """Removes all but the last `keep` points, and returns how many went.

    Points go before their files, so that none is ever listed without them.
    """
    for point in points[:-keep]:
        backup.store.remove(backup.root / f"points/{point.number}.json")
    backup.store.publish(backup.root / "points")
    needed = {path for point in points[-keep:] for path in listed_files(backup.files, point.manifest)}
    directories = [backup.files.root / name for name in backup.store.names_in(backup.files.root)]
    for path in [
        *(directory / name for directory in directories for name in backup.store.names_in(directory)),
        *backup.root.glob("points/.partial-*"),
    ]:
        if path not in needed:
            backup.store.remove(path)
    return len(points[:-keep])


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
