"""Checking a lake: each file's checksum, the log, the ledger against the posts, and the indexes against segments."""

from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from tweetlake.errors import LakeError
from tweetlake.index.catalog import index_path, open_existing, open_group
from tweetlake.index.container import Container, OutdatedError
from tweetlake.index.encoding import encode
from tweetlake.index.reading import IndexFile
from tweetlake.maintenance.backup import copy_checked
from tweetlake.maintenance.restore import obey_withdrawals
from tweetlake.query.fetch import in_threads
from tweetlake.runtime.arrays import NO_TIME, to_ints, whole
from tweetlake.store.backups import Backup
from tweetlake.store.folder import Folder
from tweetlake.store.head import NO_COMMIT, Head, delta_table, is_current, read_head
from tweetlake.store.manifest import FORMAT_VERSION, IndexGroup, Manifest, Segment, TableFile, listed_files
from tweetlake.store.segments import row_groups
from tweetlake.store.tables import ERASED, LEDGER

_DERIVED = "nothing that cannot be rebuilt"


class Fault(NamedTuple):
    file: str
    problem: str
    holds: str
    repaired: bool = False


def check(folder: Folder, repair: bool, backup: Backup | None) -> pa.Table:
    """Checks a lake, and returns a row for each fault. Without `repair` or a backup it writes nothing."""
    if backup:
        backup.points()
    while True:
        faults = list(_faults(folder, head := read_head(folder), repair or bool(backup), backup))
        # A file may be gone only because a writer has replaced it meanwhile.
        if (
            all(fault.repaired for fault in faults)
            or is_current(folder, head)
            or not any(fault.problem == "is missing" for fault in faults)
        ):
            # An older copy of a lake may just have fetched posts that were withdrawn since.
            if backup and faults and all(fault.repaired for fault in faults) and head.manifest.format == FORMAT_VERSION:
                obey_withdrawals(folder, backup)
            types = [pa.string(), pa.string(), pa.string(), pa.bool_()]
            return pa.Table.from_struct_array(pa.array(faults, pa.struct(list(zip(Fault._fields, types, strict=True)))))


def _faults(folder: Folder, head: Head, repair: bool, backup: Backup | None) -> Iterator[Fault]:
    manifest, lost = head.manifest, set()
    files = listed_files(folder, manifest)
    for (path, listed), problem in zip(
        files.items(), in_threads(lambda path: _problem(folder, path, files[path]), files), strict=True
    ):
        if problem:
            name = path.relative_to(folder.root).as_posix()
            if backup:
                with suppress(LakeError):
                    copy_checked(backup.files, folder, name, listed.sha256)
            if not (is_repaired := bool(backup) and not _problem(folder, path, listed)):
                lost.add(listed.name)
            yield Fault(name, problem, _holds(folder, manifest, listed), is_repaired)
    yield from _log_faults(folder, head)
    yield from _ledger_faults(folder, manifest, lost)
    groups = {index_path(folder, group.name): group for group in manifest.groups}
    for path in groups:
        with suppress(FileNotFoundError):
            folder.store.cache_index(path)
    paths = sorted(
        path
        for path in folder.indexes.rglob("*.index")
        if not any(name.startswith(".") for name in path.relative_to(folder.indexes).parts)
    )
    for path, problem in zip(
        paths, in_threads(lambda path: _index_problem(folder, path, groups.get(path), lost), paths), strict=True
    ):
        if problem:
            if repair:
                folder.store.remove(path)
            yield Fault(path.relative_to(folder.root).as_posix(), problem, _DERIVED, repair)
    if not repair:
        return
    for group in manifest.groups:
        if lost.isdisjoint(group.segments):
            open_group(folder, group)
            folder.store.publish(index_path(folder, group.name), keep_cached=True)


def _problem(folder: Folder, path: Path, listed: Segment | TableFile) -> str | None:
    try:
        if (size := folder.store.size_of(path)) is None:
            return "is missing"
        if size != listed.size:
            return f"has {size:,} bytes instead of {listed.size:,}"
        return None if folder.store.sha256_of(path) == listed.sha256 else "has another checksum"
    except FileNotFoundError:
        return "is missing"
    except OSError as error:
        return f"cannot be read: {error.strerror}"


def _holds(folder: Folder, manifest: Manifest, listed: Segment | TableFile) -> str:
    if isinstance(listed, TableFile):
        return f"{listed.rows:,} rows of {listed.name.rpartition('-')[0]}"
    loads = (
        f"load {listed.first_load}"
        if listed.first_load == listed.last_load
        else f"loads {listed.first_load} to {listed.last_load}"
    )
    about = f"{listed.posts:,} posts of {listed.collection}, from {loads}"
    group = next(group for group in manifest.groups if listed.name in group.segments)
    if file := open_existing(folder, group.name, group.segments):
        rows = file.rows_by_segment()[listed.name]
        first, last = file["id"].keys.texts_at(np.sort(file["id"].code_of(rows))[[0, -1]]).to_pylist()
        about += f", with ids from {first} to {last}"
    return about


def _log_faults(folder: Folder, head: Head) -> Iterator[Fault]:
    from deltalake.exceptions import DeltaError

    try:
        logged = [] if head.version == NO_COMMIT else delta_table(folder, head.version).file_uris()
        if {Path(uri).stem for uri in logged} == head.manifest.segments.keys():
            return
        problem = "lists other segments than the manifest"
    except (DeltaError, OSError) as error:
        problem = f"cannot be read: {error}"
    yield Fault(
        "posts/_delta_log",
        problem,
        "what other tools need to find the segments. A backup and a restore write it afresh",
    )


def _ledger_faults(folder: Folder, manifest: Manifest, lost: set[str]) -> Iterator[Fault]:
    if not lost.isdisjoint(file.name for file in LEDGER.files(manifest) + ERASED.files(manifest)):
        return
    expected, held = Counter[tuple[str, int]](), Counter[tuple[str, int]]()
    for row in LEDGER.read(
        folder, LEDGER.files(manifest), ["collection", "load", "added", "replaced", "kept"]
    ).to_pylist():
        expected[row["collection"], row["load"]] += row["added"] + row["replaced"] + (row["kept"] or 0)
    for row in ERASED.read(folder, ERASED.files(manifest)).to_pylist():
        expected[row["collection"], row["load"]] -= row["posts"]
    # A lost segment has been named already.
    unknown = {segment.collection for segment in manifest.segments.values() if segment.name in lost}
    for segment in manifest.segments.values():
        if segment.collection not in unknown:
            loads, counts = np.unique(to_ints(_read(folder, segment.name, ["load"])["load"]), return_counts=True)
            held.update(
                {(segment.collection, load): count for load, count in zip(loads.tolist(), counts.tolist(), strict=True)}
            )
    for collection, load in sorted(expected.keys() | held.keys()):
        if collection not in unknown and (counted := expected[collection, load]) != held[collection, load]:
            yield Fault(
                "ledger",
                f"counts {counted:,} posts, but there are {held[collection, load]:,}",
                f"load {load} of {collection}",
            )


def _index_problem(folder: Folder, path: Path, group: IndexGroup | None, lost: set[str]) -> str | None:
    try:
        if not Container(path).is_intact():
            return "has another checksum"
        if group is None:
            return None
        if not (file := IndexFile(path)).segments.keys() >= set(group.segments):
            return "covers other segments"
        for name, rows in file.rows_by_segment().items():
            if name in group.segments and name not in lost:
                posts = _read(folder, name, ["id", "created_at"])
                ids, codes = encode(whole(posts["id"]), "id")
                has_same_ids = np.array_equal(file["id"].keys.find(ids)[codes], file["id"].code_of(rows))
                if not has_same_ids or not np.array_equal(file.times[rows], to_ints(posts["created_at"], NO_TIME)):
                    return f"disagrees with {name}"
    except (FileNotFoundError, OutdatedError):
        return None
    except (OSError, ValueError, KeyError, IndexError, TypeError):
        return "is cut short or damaged"
    return None


def _read(folder: Folder, segment: str, columns: list[str]) -> pa.Table:
    return pa.concat_tables(group.read(columns) for group in row_groups(folder, segment))
