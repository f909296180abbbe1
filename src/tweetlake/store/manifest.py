"""The manifest: everything that one commit makes visible."""

import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from tweetlake.errors import LakeError, UsageError
from tweetlake.store.folder import Folder

FORMAT_VERSION = 2


class Segment(NamedTuple):
    name: str
    collection: str
    posts: int
    size: int
    sha256: str
    first_load: int
    last_load: int
    first_sequence: int


class IndexGroup(NamedTuple):
    """The segments that one index file covers."""

    name: str
    segments: tuple[str, ...]


class TableFile(NamedTuple):
    name: str
    rows: int
    size: int
    sha256: str


@dataclass
class Manifest:
    # Numbers are never used twice, not even after `undo`.
    last_load: int = 0
    next_sequence: int = 0
    collections: dict[str, dict[str, Any]] = field(default_factory=dict)
    segments: dict[str, Segment] = field(default_factory=dict)
    groups: list[IndexGroup] = field(default_factory=list)
    tables: dict[str, list[TableFile]] = field(default_factory=dict)
    # Files that a commit has dropped but a running reader may still need, with the Unix time of that commit.
    retired: dict[str, int] = field(default_factory=dict)
    # The definitions of the user's own indexes, by name.
    indexes: dict[str, dict[str, Any]] = field(default_factory=dict)
    # The steps and commands that have added columns to posts.
    enriched: list[str] = field(default_factory=list)
    # The files in `pages/`. Their `rows` are records.
    warcs: list[TableFile] = field(default_factory=list)
    # Tells the backups of different lakes apart.
    identity: str = ""

    def to_json(self) -> bytes:
        content = vars(self) | {
            "segments": [segment._asdict() for segment in self.segments.values()],
            "groups": [group._asdict() for group in self.groups],
            "warcs": [file._asdict() for file in self.warcs],
            "tables": {name: [file._asdict() for file in files] for name, files in self.tables.items()},
        }
        return json.dumps({"format": FORMAT_VERSION, **content}).encode()

    @classmethod
    def from_json(cls, data: bytes) -> "Manifest":
        content = json.loads(data)
        if (version := content.pop("format")) > FORMAT_VERSION:
            raise LakeError(
                f"This lake has format version {version}, and this tweetlake reads up to version {FORMAT_VERSION}. "
                "Upgrade tweetlake to open it."
            )
        content["segments"] = {segment["name"]: Segment(**segment) for segment in content["segments"]}
        content["groups"] = [IndexGroup(group["name"], tuple(group["segments"])) for group in content["groups"]]
        content["tables"] = {name: [TableFile(**file) for file in files] for name, files in content["tables"].items()}
        content["warcs"] = [TableFile(**file) for file in content.get("warcs", ())]
        return cls(**content)

    def copy(self) -> "Manifest":
        return Manifest(
            self.last_load,
            self.next_sequence,
            {name: dict(details) for name, details in self.collections.items()},
            dict(self.segments),
            list(self.groups),
            {name: list(files) for name, files in self.tables.items()},
            dict(self.retired),
            dict(self.indexes),
            list(self.enriched),
            list(self.warcs),
            self.identity,
        )

    def posts_in(self, group: IndexGroup) -> int:
        return sum(self.segments[name].posts for name in group.segments)


def listed_files(folder: Folder, manifest: Manifest) -> dict[Path, Segment | TableFile]:
    """The segments, side tables and WARC files that a manifest names."""
    files: dict[Path, Segment | TableFile] = {folder.segment(name): own for name, own in manifest.segments.items()}
    files |= {folder.table(file.name): file for listed in manifest.tables.values() for file in listed}
    files |= {folder.warc(file.name): file for file in manifest.warcs}
    # Names come from a file, so they must not lead out of the folder.
    if any("/" in file.name for file in files.values()):
        raise LakeError(f"A manifest in {folder.root} is damaged: it names a file elsewhere.")
    return files


def check_collection_name(name: str) -> None:
    if not name.strip() or len(name) > 200 or not name.isprintable() or "/" in name:
        raise UsageError(
            "That cannot name a collection. Give a short name without slashes first, and then the sources."
        )
