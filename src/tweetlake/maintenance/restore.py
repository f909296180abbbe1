"""Bringing a backup's point back as a new lake, without what has been withdrawn or deleted since."""

import shutil
from collections.abc import Iterable, Iterator
from operator import itemgetter
from pathlib import Path
from tempfile import mkdtemp
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from tweetlake.compliance.withdraw import find, withdraw
from tweetlake.errors import LakeError, UsageError
from tweetlake.index.catalog import index_path
from tweetlake.ingest.upgrade import upgrade
from tweetlake.maintenance.backup import copy_files
from tweetlake.store.backups import Backup, Point
from tweetlake.store.commits import commit, locked_for_writing, make_folder
from tweetlake.store.files import flush
from tweetlake.store.folder import Folder
from tweetlake.store.head import read_head
from tweetlake.store.manifest import FORMAT_VERSION, Manifest, TableFile
from tweetlake.store.tables import NOTICES, WITHDRAWALS
from tweetlake.write.erasure import LAKE_WIDE, Erasure
from tweetlake.write.folding import fold
from tweetlake.write.transaction import open_transaction


def restore(backup: Backup, number: int | None, target: Folder) -> pa.Table:
    """Makes a new lake at `target` from a point, by default the latest. The lake appears only once it is whole."""
    if not (points := backup.points()):
        raise LakeError(f"{backup.location} has no finished backup.")
    if not (chosen := [point for point in points if number in (None, point.number)]):
        raise UsageError(f"There is no point {number}. `tweetlake restore BACKUP --list` shows them.")
    root, is_remote = target.root, target.store.is_remote
    if root.is_file() or target.store.names_in(root):
        raise UsageError(
            f"{target.location} is not empty, and a restore never overwrites. Name a new folder with --lake."
        )
    manifest = chosen[-1].manifest
    # A lake that was itself restored may know less than an older point, so every point's list counts.
    lists = {file for point in points for file in WITHDRAWALS.files(point.manifest)} - set(WITHDRAWALS.files(manifest))
    later = WITHDRAWALS.read(backup.files, sorted(lists)).group_by(WITHDRAWALS.schema.names).aggregate([])
    partial = Path(mkdtemp()) if is_remote else root.resolve().with_name(f".{root.name}.restoring")
    shutil.rmtree(partial, ignore_errors=True)
    try:
        _copy_as_lake(backup.files, folder := Folder(partial), manifest)
        if manifest.format < FORMAT_VERSION:
            upgrade(folder)
        _obey_later_notices(folder, backup.files, points[points.index(chosen[-1]) + 1 :])
        with open_transaction(folder) as transaction:
            if erasure := Erasure.of(later):
                withdraw(transaction, later, find(transaction.snapshot, erasure))
        if is_remote:
            # Only now does anything go to the store, so it never holds what was withdrawn.
            _copy_as_lake(folder, target, transaction.manifest)
        else:
            partial.replace(root.resolve())
            flush(root.resolve().parent)
    finally:
        shutil.rmtree(partial, ignore_errors=True)
    return backup.described(points).append_column("restored", [[point is chosen[-1] for point in points]])


def _obey_later_notices(folder: Folder, backup: Folder, later: list[Point]) -> None:
    """Applies the lake-wide notices of later points to a restored lake.

    They make one new load, so that the restored loads still select what they did.
    """
    with open_transaction(folder) as transaction:
        manifest, held_files = transaction.manifest, NOTICES.files(transaction.manifest)
        files = dict.fromkeys(
            file for point in later for file in NOTICES.files(point.manifest) if file not in held_files
        )
        # By content, since the loads of a lake that was itself restored have other numbers.
        known = {key for key, _ in _lake_wide(folder, held_files if files else [])}
        if not (notices := {key: notice for key, notice in _lake_wide(backup, files) if key not in known}):
            return
        transaction.next_step()
        origin = {"collection": None, "source": None, "load": manifest.last_step, "part": 0}
        in_order = sorted(notices.values(), key=itemgetter("load", "part", "line"))
        rows = pa.Table.from_pylist(
            [notice | origin | {"line": line} for line, notice in enumerate(in_order)], NOTICES.schema
        )
        NOTICES.append(folder, manifest, rows)
        fold(transaction, [], rows)
        transaction.commit()


def _lake_wide(folder: Folder, files: Iterable[TableFile]) -> Iterator[tuple[object, dict[str, Any]]]:
    for file in files:
        for notice in NOTICES.read(folder, [file]).filter(pc.field("kind").isin(LAKE_WIDE)).to_pylist():
            yield (notice["kind"], notice["id"], notice["record"]), notice


def _copy_as_lake(source: Folder, target: Folder, manifest: Manifest) -> None:
    make_folder(target)
    with locked_for_writing(target):
        head = commit(target, read_head(target), Manifest())
        copy_files(source, target, manifest, verify_old=False)
        for group in manifest.groups:
            if (built := index_path(source, group.name)).exists():
                target.indexes.mkdir(exist_ok=True)
                target.store.publish(Path(shutil.copy(built, index_path(target, group.name))), keep_cached=True)
        manifest.retired = {}
        commit(target, head, manifest)
