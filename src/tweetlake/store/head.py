"""Finding a lake's latest commit and the manifest that it points to."""

import json
from typing import TYPE_CHECKING, NamedTuple

from tweetlake.errors import LakeError
from tweetlake.runtime.object_stores import delta_options
from tweetlake.store.folder import Folder
from tweetlake.store.manifest import Manifest

if TYPE_CHECKING:
    from deltalake import DeltaTable

# Each commit carries a Delta transaction with this id. Its version is the number of the manifest.
APPLICATION = "tweetlake"
NO_COMMIT = -1


class Head(NamedTuple):
    version: int
    number: int
    manifest: Manifest
    # Whether another tool made the last commit, for instance by running OPTIMIZE.
    is_foreign: bool = False


def read_head(folder: Folder) -> Head:
    if not folder.is_lake():
        raise LakeError(
            f"There is no lake at {folder.location}. Name one with --lake, or start one with `tweetlake load`."
        )
    while (version := _latest_version(folder)) != NO_COMMIT:
        try:
            named = _named_by_commit(folder, version)
            number = _named_by_log(folder, version) if named is None else named
            manifest = Manifest.from_json(folder.store.read_bytes(folder.manifest(number)))
            return Head(version, number, manifest, is_foreign=named is None)
        except (FileNotFoundError, ValueError, KeyError, TypeError) as error:
            # A writer removes a manifest once it has committed the next.
            if _latest_version(folder) == version:
                raise LakeError(
                    f"The lake at {folder.location} is damaged ({error}). Restore it from a copy."
                ) from error
    if any(name.endswith(".parquet") for name in folder.store.names_in(folder.posts)):
        log = folder.store.location(folder.log)
        raise LakeError(f"The lake at {folder.location} has lost its log, {log}. Restore it from a copy.")
    return Head(NO_COMMIT, 0, Manifest())


def is_current(folder: Folder, head: Head) -> bool:
    # Plain strings: this runs before every question, and pathlib would take longer than many of them.
    exists = folder.store.exists
    return not exists(f"{folder.log}/{head.version + 1:020}.json") and exists(f"{folder.manifests}/{head.number}.json")


def delta_location(folder: Folder) -> tuple[str, dict[str, str] | None]:
    return folder.store.location(folder.posts), delta_options() if folder.store.is_remote else None


def delta_table(folder: Folder, version: int) -> "DeltaTable":
    from deltalake import DeltaTable

    location, options = delta_location(folder)
    return DeltaTable(location, version=version, storage_options=options)


def _latest_version(folder: Folder) -> int:
    names = folder.store.names_in(folder.log)
    return max((int(name[:20]) for name in names if len(name) == 25 and name.endswith(".json")), default=NO_COMMIT)


def _named_by_commit(folder: Folder, version: int) -> int | None:
    """The number of the manifest that a commit names, or None for another tool's commit.

    Reads the commit's file directly, which is much quicker than importing deltalake and replaying the log.
    """
    for line in folder.store.read_bytes(folder.commit(version)).splitlines():
        if line.startswith(b'{"txn"') and (transaction := json.loads(line)["txn"])["appId"] == APPLICATION:
            return int(transaction["version"])
    return None


def _named_by_log(folder: Folder, version: int) -> int:
    from deltalake.exceptions import DeltaError

    try:
        number = delta_table(folder, version).transaction_version(APPLICATION)
    except DeltaError as error:
        raise ValueError(f"its log cannot be read: {error}") from error
    if number is None:
        raise ValueError("its log names no manifest")
    return number
