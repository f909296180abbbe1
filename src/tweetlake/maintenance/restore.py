"""Bringing a backup's point back as a new lake, without what has been withdrawn or deleted since."""

import shutil
from collections.abc import Iterator
from operator import itemgetter
from pathlib import Path
from tempfile import mkdtemp
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from tweetlake.compliance.choosing import with_held_posts
from tweetlake.compliance.finding import Search
from tweetlake.compliance.withdraw import withdraw
from tweetlake.errors import LakeError, UsageError
from tweetlake.index.catalog import index_path
from tweetlake.ingest.upgrade import typed_notices, upgrade
from tweetlake.maintenance.backup import copy_files
from tweetlake.store.backups import Backup, Point
from tweetlake.store.commits import commit, locked_for_writing, make_folder
from tweetlake.store.files import flush
from tweetlake.store.folder import Folder
from tweetlake.store.head import read_head
from tweetlake.store.manifest import FORMAT_VERSION, Manifest, TableFile
from tweetlake.store.tables import NOTICES, WITHDRAWALS, unlogged
from tweetlake.write.erasure import LAKE_WIDE
from tweetlake.write.folding import fold
from tweetlake.write.transaction import open_transaction
from tweetlake.write.withdrawal_log import COLLECTION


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
    partial = Path(mkdtemp()) if is_remote else root.resolve().with_name(f".{root.name}.restoring")
    shutil.rmtree(partial, ignore_errors=True)
    try:
        _copy_as_lake(backup.files, folder := Folder(partial), manifest)
        if manifest.format < FORMAT_VERSION:
            upgrade(folder)
        _obey_later_notices(folder, backup.files, points[points.index(chosen[-1]) + 1 :])
        obey_withdrawals(folder, backup)
        if is_remote:
            # Only now does anything go to the store, so it never holds what was withdrawn.
            _copy_as_lake(folder, target, read_head(folder).manifest)
            backup.note_in(target)
        else:
            backup.note_in(folder)
            partial.replace(root.resolve())
            flush(root.resolve().parent)
    finally:
        shutil.rmtree(partial, ignore_errors=True)
    return backup.described(points).append_column("restored", [[point is chosen[-1] for point in points]])


def obey_withdrawals(folder: Folder, backup: Backup) -> None:
    """Withdraws from a lake what its backup knows to be withdrawn, and it does not."""
    files = WITHDRAWALS.files(read_head(folder).manifest)
    # A backup from before it had a log has them only in its points.
    lists = {file for point in backup.points() for file in WITHDRAWALS.files(point.manifest)} - set(files)
    known = pa.concat_tables([backup.withdrawals(), WITHDRAWALS.read(backup.files, sorted(lists))])
    known = known.filter(pc.field("kind") != COLLECTION).group_by(WITHDRAWALS.schema.names).aggregate([])
    if len(later := unlogged(known, WITHDRAWALS.read(folder, files))):
        with open_transaction(folder) as transaction:
            entries = list(zip(later["kind"].to_pylist(), later["id"].to_pylist(), strict=True))
            # An old log's wordings cannot be looked up in filters.
            search = Search(with_held_posts(transaction.snapshot, entries), is_filtered=False)
            withdraw(transaction, search, None, later)


def _obey_later_notices(folder: Folder, backup: Folder, later: list[Point]) -> None:
    """Applies the lake-wide notices of later points to a restored lake.

    They make one new step, so that the restored steps still select what they did.
    """
    with open_transaction(folder) as transaction:
        manifest, held_files = transaction.manifest, NOTICES.files(transaction.manifest)
        files = {
            file: point.manifest.format
            for point in later
            for file in NOTICES.files(point.manifest)
            if file not in held_files
        }
        known = {key for key, _ in _lake_wide(folder, dict.fromkeys(held_files if files else [], FORMAT_VERSION))}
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


def _lake_wide(folder: Folder, files: dict[TableFile, int]) -> Iterator[tuple[object, dict[str, Any]]]:
    """The notices with an effect, each with what tells it from others. `files` gives each file's format."""
    for file, version in files.items():
        notices = NOTICES.read(folder, [file])
        notices = typed_notices(notices) if version < FORMAT_VERSION else notices
        for notice in notices.filter(pc.field("kind").isin(LAKE_WIDE)).to_pylist():
            yield itemgetter("kind", "id", "load", "part", "line")(notice), notice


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
