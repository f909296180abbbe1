"""Removing what is left over: files out of use, what killed runs wrote, and what is known about links that no post
has.
"""

import os
import re
import shutil
from contextlib import suppress
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tweetlake.arrays import whole
from tweetlake.changes.change import Change, sweep
from tweetlake.index.catalog import index_path
from tweetlake.index.encoding import encode
from tweetlake.index.own import every_set
from tweetlake.ranking.parts import remove_outdated_parts
from tweetlake.store.files import names_in, open_input, remove, sha256_of, url_of
from tweetlake.store.folder import new_name
from tweetlake.store.link_tables import LINK_TABLES, PAGES
from tweetlake.store.manifest import TableFile, listed_files
from tweetlake.store.turns import confirm_turn


def tidy(change: Change) -> None:
    """Leaves what a running reader may still need."""
    folder = change.folder
    sweep(folder, change.manifest, since=0)
    remove_outdated_parts(folder, change.manifest)
    in_use = {*listed_files(folder, change.manifest), *(folder.root / name for name in change.manifest.retired)}
    in_use |= {
        folder.manifest(change.snapshot.head.number),
        *(index_path(folder, group.name) for group in change.manifest.groups),
    }
    # On this machine the sweep has done the others.
    remote = [folder.posts, folder.tables, folder.root / "pages", folder.indexes] if url_of(folder.root) else []
    listed = [directory / name for directory in (folder.manifests, *remote) for name in names_in(directory)]
    confirm_turn(folder.root)
    for path in listed:
        if path not in in_use and re.fullmatch(r"[0-9]+\.json|[a-z-]+-[0-9a-f]{20}\.[a-z0-9.]+", path.name):
            remove(path)
    known = {index_set.name for index_set in every_set(change.manifest)}
    for path in folder.indexes.glob("[a-z]*.*.v*.index"):
        if path.name.split(".")[1] not in known:
            path.unlink(missing_ok=True)
    for path in list(folder.indexes.rglob(".partial-*")):
        if not _is_running(path):
            _remove(path)


def purge(change: Change) -> None:
    """Spares no reader: one that needs a file which is gone stops with an error."""
    change.manifest.retired = {}
    change.commit()
    tidy(change)
    for path in list(change.folder.indexes.rglob(".partial-*")):
        _remove(path)


def forget_unused_links(change: Change) -> None:
    folder, manifest = change.folder, change.manifest
    if not any(table.files(manifest) for table in LINK_TABLES):
        return
    files = change.index_files()
    stale: set[str] = set()

    def used(rows: pa.Table) -> pa.Table:
        urls, codes = encode(whole(rows["url"]), "text")
        is_used = np.zeros(len(urls), bool)
        for file, live_rows in files:
            found = file["url"].keys.find(urls)
            places, entries = file["url"].pairs(found[found >= 0])
            is_used[np.flatnonzero(found >= 0)[places[live_rows[entries]]]] = True
        if "warc" in rows.column_names:
            stale.update(rows["warc"].filter(~is_used[codes]).drop_null().to_pylist())
        return rows.filter(is_used[codes])

    for table in LINK_TABLES:
        table.edit(folder, manifest, used)
    manifest.warcs = [file for file in manifest.warcs if file.name not in stale]
    PAGES.edit(folder, manifest, lambda rows: _with_records_moved(change, rows, stale))


def _with_records_moved(change: Change, pages: pa.Table, stale: set[str]) -> pa.Table:
    is_moved = pc.is_in(pages["warc"], pa.array(stale, pa.string()))
    if not (moved := pages.filter(is_moved).to_pylist()):
        return pages
    (path := change.folder.warc(name := new_name("pages"))).parent.mkdir(exist_ok=True)
    with path.open("xb") as target:
        for page in moved:
            with open_input(change.folder.warc(page["warc"])) as source:
                source.seek(page["warc_offset"])
                page |= {"warc": name, "warc_offset": target.tell()}
                target.write(source.read(page["warc_length"]))
    change.manifest.warcs.append(TableFile(name, len(moved), path.stat().st_size, sha256_of(path)))
    return pa.concat_tables([pages.filter(pc.invert(is_moved)), pa.Table.from_pylist(moved, pages.schema)])


def _is_running(partial: Path) -> bool:
    """Whether the process whose number is in the name is."""
    with suppress(ProcessLookupError, ValueError, OverflowError):
        with suppress(PermissionError):
            os.kill(int(partial.name.split("-")[1]), 0)
        return True
    return False


def _remove(path: Path) -> None:
    shutil.rmtree(path, ignore_errors=True) if path.is_dir() else path.unlink(missing_ok=True)
