"""Bringing a backup's point back as a new lake, without what has been withdrawn since."""

import shutil
from pathlib import Path

import pyarrow as pa

from tweetlake.changes.change import changing
from tweetlake.changes.erasure import Erasure
from tweetlake.changes.withdraw import find, withdraw
from tweetlake.errors import LakeError, UsageError
from tweetlake.keeping.backups import Backup, copy_files
from tweetlake.store.commits import commit, make_folder, turn_to_write
from tweetlake.store.folder import Folder, flush
from tweetlake.store.head import read_head
from tweetlake.store.manifest import Manifest
from tweetlake.store.tables import WITHDRAWALS


def restore(backup: Backup, number: int | None, root: Path) -> pa.Table:
    """The lake gets its name only when it is whole."""
    if not (points := backup.points()):
        raise LakeError(f"{backup.root} has no finished backup.")
    if not (chosen := [point for point in points if number in (None, point.number)]):
        raise UsageError(f"There is no point {number}. `tweetlake restore BACKUP --list` shows them.")
    if root.is_file() or any(root.glob("*")):
        raise UsageError(f"{root} is not empty, and a restore never overwrites. Name a new folder with --lake.")
    manifest = chosen[-1].manifest
    # A lake that was itself restored may know less than an older point, so every point's list counts.
    lists = {file for point in points for file in WITHDRAWALS.files(point.manifest)} - set(WITHDRAWALS.files(manifest))
    later = WITHDRAWALS.read(backup.files, sorted(lists)).group_by(WITHDRAWALS.schema.names).aggregate([])
    shutil.rmtree(partial := root.resolve().with_name(f".{root.name}.restoring"), ignore_errors=True)
    try:
        make_folder(folder := Folder(partial))
        with turn_to_write(folder):
            head = commit(folder, read_head(folder), Manifest())
            copy_files(backup.files, folder, manifest, verify_old=False)
            manifest.retired = {}
            commit(folder, head, manifest)
        with changing(folder) as change:
            if erasure := Erasure.of(later):
                withdraw(change, later, find(change.snapshot, erasure))
        partial.replace(root.resolve())
        flush(root.resolve().parent)
    finally:
        shutil.rmtree(partial, ignore_errors=True)
    return backup.described(points).append_column("restored", [[point is chosen[-1] for point in points]])
