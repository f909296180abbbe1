"""Removing the files that are out of use, and those that killed runs left."""

import os
import re
import shutil
from contextlib import suppress
from pathlib import Path

from tweetlake.index.catalog import index_path
from tweetlake.index.container import Container
from tweetlake.index.sets import every_set
from tweetlake.store.commits import clear_foreign_files
from tweetlake.store.folder import Folder
from tweetlake.store.manifest import Manifest, listed_files
from tweetlake.store.write_lock import confirm_lock
from tweetlake.write.transaction import Transaction, sweep


def tidy(transaction: Transaction) -> None:
    """Ends a transaction by removing the files that are out of use, unless a running reader may still need them."""
    folder = transaction.folder
    sweep(folder, transaction.manifest, since=0)
    _remove_outdated_shards(folder, transaction.manifest)
    in_use = {
        *listed_files(folder, transaction.manifest),
        *(folder.root / name for name in transaction.manifest.retired),
    }
    in_use |= {
        folder.manifest(transaction.snapshot.head.number),
        *(index_path(folder, group.name) for group in transaction.manifest.groups),
    }
    # The sweep has cleared the local folders, but it cannot see into an object store.
    remote = [folder.posts, folder.tables, folder.root / "pages", folder.indexes] if folder.store.is_remote else []
    listed = [
        directory / name for directory in (folder.manifests, *remote) for name in folder.store.names_in(directory)
    ]
    confirm_lock(folder.store, folder.root)
    for path in listed:
        if path not in in_use and re.fullmatch(r"[0-9]+\.json|[a-z-]+-[0-9a-f]{20}\.[a-z0-9.]+", path.name):
            folder.store.remove(path)
    known = {index_set.name for index_set in every_set(transaction.manifest)}
    for path in folder.indexes.glob("[a-z]*.*.v*.index"):
        if path.name.split(".")[1] not in known:
            path.unlink(missing_ok=True)
    for path in list(folder.indexes.rglob(".partial-*")):
        if not _is_running(path):
            _remove(path)
    clear_foreign_files(folder, transaction.snapshot.head)


def purge(transaction: Transaction) -> None:
    """Removes every file that is out of use, at once. A running reader that needs one stops with an error."""
    transaction.manifest.retired = {}
    transaction.commit()
    tidy(transaction)
    for path in list(transaction.folder.indexes.rglob(".partial-*")):
        _remove(path)


def _remove_outdated_shards(folder: Folder, manifest: Manifest) -> None:
    """Removes the ranking shards that cover a segment which is gone, and with them their copies of its text."""
    for path in folder.shards.glob("[!.]*"):
        with suppress(OSError, ValueError):
            if Container(path).directory["segments"].keys() <= manifest.segments.keys():
                continue
        path.unlink(missing_ok=True)


def _is_running(partial: Path) -> bool:
    """Whether the process that writes a partial file is still running. Its id is in the file's name."""
    with suppress(ProcessLookupError, ValueError, OverflowError):
        with suppress(PermissionError):
            os.kill(int(partial.name.split("-")[1]), 0)
        return True
    return False


def _remove(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path, ignore_errors=True)
    else:
        path.unlink(missing_ok=True)
