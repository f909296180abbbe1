"""Creating a lake, locking it for writing, and committing."""

import json
import re
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import unquote

import pyarrow as pa
from deltalake import DeltaTable, Schema
from deltalake.exceptions import DeltaError
from deltalake.transaction import (
    AddAction,
    CommitProperties,
    RemoveAction,
    Transaction,
    create_table_with_add_actions,
)

from tweetlake.errors import LakeError
from tweetlake.model.post import SCHEMA
from tweetlake.store.files import new_name
from tweetlake.store.folder import MARKER, Folder
from tweetlake.store.head import APPLICATION, NO_COMMIT, Head, delta_location, delta_table
from tweetlake.store.manifest import Manifest, listed_files
from tweetlake.store.write_lock import confirm_lock, write_lock

# How long a dropped file stays for the questions and exports that were running when it was dropped.
GRACE_SECONDS = 3600

# A follower commits every few seconds. Delta would keep each commit for 30 days, and nothing reads old ones.
_LOG_SETTINGS = {"delta.logRetentionDuration": "interval 1 hours"}
_ABOUT = """This folder is a tweetlake lake: collections of social media posts.

posts/      the posts, as a Delta Lake table of Parquet files
tables/     Parquet files: the account of each load, rejected records, notices, marks that hide posts, and annotations
manifests/  JSON that lists the files in use; the last commit in posts/_delta_log names the current one
pages/      WARC files of linked pages, if any were fetched
indexes/    derived from the posts, and rebuilt when missing
"""


def check_folder(folder: Folder) -> bool:
    """Whether there is a lake already. A folder that holds other things cannot become one."""
    if (is_taken := folder.store.holds_anything(folder.root)) and not folder.is_lake():
        raise LakeError(
            f"{folder.location} holds other files and is not a lake. Name a new or empty folder with --lake."
        )
    return is_taken


def make_folder(folder: Folder) -> None:
    if not check_folder(folder):
        folder.store.write_bytes(folder.root / MARKER, _ABOUT.encode())


@contextmanager
def locked_for_writing(folder: Folder, on_wait: Callable[[], None] = lambda: None) -> Iterator[None]:
    with write_lock(folder.store, folder.root, on_wait):
        for path in (folder.posts, folder.manifests, folder.tables):
            path.mkdir(exist_ok=True)
        yield


def commit(folder: Folder, head: Head, manifest: Manifest) -> Head:
    """Makes `manifest` the lake's state, in one step. Its files reach the disk before the commit that names them."""
    before, after = set(listed_files(folder, head.manifest)), set(listed_files(folder, manifest))
    manifest.identity = manifest.identity or head.manifest.identity or new_name("lake")
    manifest.retired |= {path.relative_to(folder.root).as_posix(): int(time.time()) for path in before - after}

    try:
        table = None if head.version == NO_COMMIT else delta_table(folder, head.version)
        logged = {unquote(uri.rpartition("/")[2]) for uri in table.file_uris()} if table else set()
        was_changed = logged != {folder.segment(name).name for name in head.manifest.segments}
        if was_changed:
            check_segments_remain(folder, head.manifest)
        if table and _add_columns(folder, head, table):
            head = head._replace(version=head.version + 1)
            table = delta_table(folder, head.version)
    except DeltaError as error:
        raise _failed(folder, error) from error
    number, content = max(head.number + 1, time.time_ns() // 1000), manifest.to_json()
    with folder.manifest(number).open("xb") as file:
        file.write(content)
    for path in (*after - before, folder.manifest(number), *{path.parent for path in after - before}, folder.manifests):
        folder.store.publish(path)
    confirm_lock(folder.store, folder.root)
    try:
        _commit_to_log(folder, table, _actions(folder, logged, manifest), number)
    except DeltaError as error:
        raise _failed(folder, error) from error
    folder.store.publish(folder.commit(head.version + 1))
    folder.store.publish(folder.log)

    folder.store.remove(folder.manifest(head.number))
    for name in head.manifest.retired.keys() - manifest.retired.keys():
        # Names come from a file, so they must not lead out of the lake.
        if Path(name).parent.as_posix() in ("posts", "tables", "pages"):
            folder.store.remove(folder.root / name)
    if was_changed:
        _remove_foreign_files(folder, head.version + 1)
    return Head(head.version + 1, number, manifest)


def check_segments_remain(folder: Folder, manifest: Manifest) -> None:
    """Fails if another tool has removed segments, since its files are then the only copy of their posts."""
    if missing := {folder.segment(name).name for name in manifest.segments} - set(folder.store.names_in(folder.posts)):
        raise LakeError(
            f"Another tool has changed {folder.store.location(folder.posts)}, as OPTIMIZE and VACUUM do, and "
            f"{len(missing):,} of the lake's segments are gone, such as {min(missing)}. Nothing was changed. "
            "Fetch them with `tweetlake check --from BACKUP`, or restore a backup."
        )


def clear_foreign_files(folder: Folder, head: Head) -> None:
    """Commits the same manifest again if another tool's files are left, so that they go."""
    if _foreign_files(folder):
        check_segments_remain(folder, head.manifest)
        _remove_foreign_files(folder, commit(folder, head, head.manifest.copy()).version)


def _foreign_files(folder: Folder) -> list[str]:
    return [name for name in folder.store.names_in(folder.posts) if re.fullmatch(r"(?!segment-)[^.].*\.parquet", name)]


def _remove_foreign_files(folder: Folder, version: int) -> None:
    """Removes the copies of posts that another tool wrote. The log at `version` must list only segments.

    That tool's commits quote texts as minimum and maximum values, so a checkpoint replaces the earlier log.
    """
    if not (foreign := _foreign_files(folder)):
        return
    try:
        delta_table(folder, version).create_checkpoint()
    except DeltaError as error:
        raise _failed(folder, error) from error
    logs = sorted(name for name in folder.store.names_in(folder.log) if name[:20].isdecimal())
    for name in (name for name in logs if int(name[:20]) == version):
        folder.store.publish(folder.log / name)
    folder.store.publish(folder.log)
    for name in (name for name in logs if int(name[:20]) < version):
        folder.store.remove(folder.log / name)
    # These go last, since they tell a later run that this one did not finish.
    for name in foreign:
        folder.store.remove(folder.posts / name)


def _add_columns(folder: Folder, head: Head, table: DeltaTable) -> bool:
    """Adds the columns that the Delta table's schema lacks, and returns whether there were any.

    Delta needs a separate commit for this. It names the same manifest, so it changes nothing else.
    """
    known = {field.name for field in table.schema().fields}
    if not (lacking := [field for field in SCHEMA if field.name not in known]):
        return False
    table.alter.add_columns(Schema.from_arrow(pa.schema(lacking)).fields, commit_properties=_naming(head.number))
    folder.store.publish(folder.commit(head.version + 1))
    return True


def _naming(number: int) -> CommitProperties:
    # Without retries, a commit succeeds only on top of the version that it was planned on.
    return CommitProperties(max_commit_retries=0, app_transactions=[Transaction(APPLICATION, number)])


def _failed(folder: Folder, error: Exception) -> LakeError:
    return LakeError(f"The commit to {folder.location} failed ({error}). Run the command again.")


def _commit_to_log(
    folder: Folder, table: DeltaTable | None, actions: list[AddAction | RemoveAction], number: int
) -> None:
    if table:
        table.create_write_transaction(actions, "append", table.schema(), commit_properties=_naming(number))
        return
    location, options = delta_location(folder)
    create_table_with_add_actions(
        location,
        Schema.from_arrow(SCHEMA),
        [],
        name="posts",
        configuration=_LOG_SETTINGS,
        storage_options=options,
        commit_properties=_naming(number),
    )


def _actions(folder: Folder, logged: set[str], manifest: Manifest) -> list[AddAction | RemoveAction]:
    """What makes the log list the manifest's segments, whatever another tool has made of it."""
    now = time.time_ns() // 10**6
    listed = {folder.segment(name).name: segment for name, segment in manifest.segments.items()}
    actions: list[AddAction | RemoveAction] = [
        # No minimum and maximum values: they would copy text and handles into the log.
        AddAction(name, segment.size, {}, now, True, json.dumps({"numRecords": segment.posts}))
        for name, segment in listed.items()
        if name not in logged
    ]
    return actions + [RemoveAction(name, True, now, None, {}) for name in sorted(logged - listed.keys())]
