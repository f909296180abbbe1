"""Finding a lake's latest commit and the manifest that it points to."""

import json
import os
from typing import NamedTuple

from tweetlake.errors import LakeError
from tweetlake.store.folder import MARKER, Folder
from tweetlake.store.manifest import Manifest

# Each commit carries a Delta transaction with this id. Its version is the number of the manifest.
APPLICATION = "tweetlake"
NO_COMMIT = -1


class Head(NamedTuple):
    version: int
    number: int
    manifest: Manifest


def read_head(folder: Folder) -> Head:
    if not (folder.root / MARKER).exists():
        raise LakeError(f"There is no lake at {folder.root}. Name one with --lake, or start one with `tweetlake load`.")
    while (version := _latest_version(folder)) != NO_COMMIT:
        try:
            number = _manifest_number(folder, version)
            return Head(version, number, Manifest.from_json(folder.manifest(number).read_bytes()))
        except (FileNotFoundError, ValueError, KeyError, TypeError) as error:
            # A writer removes a manifest once it has committed the next.
            if _latest_version(folder) == version:
                raise LakeError(f"The lake at {folder.root} is damaged ({error}). Restore it from a copy.") from error
    if any(folder.posts.glob("*.parquet")):
        raise LakeError(f"The lake at {folder.root} has lost its log, {folder.log}. Restore it from a copy.")
    return Head(NO_COMMIT, 0, Manifest())


def is_current(folder: Folder, head: Head) -> bool:
    # Plain strings: this runs before every question, and pathlib would take longer than many of them.
    return not os.access(f"{folder.log}/{head.version + 1:020}.json", os.F_OK) and os.access(
        f"{folder.manifests}/{head.number}.json", os.F_OK
    )


def _latest_version(folder: Folder) -> int:
    names = os.listdir(folder.log) if folder.log.is_dir() else []  # noqa: PTH208
    return max((int(name[:20]) for name in names if len(name) == 25 and name.endswith(".json")), default=NO_COMMIT)


def _manifest_number(folder: Folder, version: int) -> int:
    """Reads the last commit directly, which is much quicker than importing deltalake and replaying the log."""
    for line in folder.commit(version).read_bytes().splitlines():
        if line.startswith(b'{"txn"') and (transaction := json.loads(line)["txn"])["appId"] == APPLICATION:
            return int(transaction["version"])
    # Another tool made the last commit, for instance by running VACUUM.
    from deltalake import DeltaTable
    from deltalake.exceptions import DeltaError

    try:
        number = DeltaTable(folder.posts, version=version).transaction_version(APPLICATION)
    except DeltaError as error:
        raise ValueError(f"its log cannot be read: {error}") from error
    if number is None:
        raise ValueError("its log names no manifest")
    return number
