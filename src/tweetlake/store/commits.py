"""Creating a lake, locking it for writing, and committing."""

import json
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from deltalake import Schema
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
from tweetlake.store.manifest import Manifest, Segment, listed_files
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

    number, content = max(head.number + 1, time.time_ns() // 1000), manifest.to_json()
    with folder.manifest(number).open("xb") as file:
        file.write(content)
    for path in (*after - before, folder.manifest(number), *{path.parent for path in after - before}, folder.manifests):
        folder.store.publish(path)
    confirm_lock(folder.store, folder.root)
    try:
        _commit_to_log(folder, head, manifest, number)
    except DeltaError as error:
        raise _failed(folder, error) from error
    folder.store.publish(folder.commit(head.version + 1))
    folder.store.publish(folder.log)

    folder.store.remove(folder.manifest(head.number))
    for name in head.manifest.retired.keys() - manifest.retired.keys():
        # Names come from a file, so they must not lead out of the lake.
        if Path(name).parent.as_posix() in ("posts", "tables", "pages"):
            folder.store.remove(folder.root / name)
    return Head(head.version + 1, number, manifest)


def _naming(number: int) -> CommitProperties:
    # Without retries, a commit succeeds only on top of the version that it was planned on.
    return CommitProperties(max_commit_retries=0, app_transactions=[Transaction(APPLICATION, number)])


def _failed(folder: Folder, error: Exception) -> LakeError:
    return LakeError(f"The commit to {folder.location} failed ({error}). Run the command again.")


def _commit_to_log(folder: Folder, head: Head, manifest: Manifest, number: int) -> None:
    properties, schema = _naming(number), Schema.from_arrow(SCHEMA)
    if head.version == NO_COMMIT:
        location, options = delta_location(folder)
        create_table_with_add_actions(
            location,
            schema,
            [],
            name="posts",
            configuration=_LOG_SETTINGS,
            storage_options=options,
            commit_properties=properties,
        )
        return
    old, new = head.manifest.segments, manifest.segments
    actions: list[AddAction | RemoveAction] = [_add(folder, new[name]) for name in new if name not in old]
    actions += [_remove(folder, old[name]) for name in old if name not in new]
    table = delta_table(folder, head.version)
    table.create_write_transaction(actions, "append", schema, commit_properties=properties)


def _add(folder: Folder, segment: Segment) -> AddAction:
    # No minimum and maximum values: they would copy text and handles into the log.
    statistics = json.dumps({"numRecords": segment.posts})
    return AddAction(folder.segment(segment.name).name, segment.size, {}, time.time_ns() // 10**6, True, statistics)


def _remove(folder: Folder, segment: Segment) -> RemoveAction:
    return RemoveAction(folder.segment(segment.name).name, True, time.time_ns() // 10**6, segment.size, {})
