"""The manifest: everything that one commit makes visible."""

import copy
import json
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from tweetlake.errors import LakeError, UsageError
from tweetlake.store.folder import Folder

T = TypeVar("T")
FORMAT_VERSION = 3


class Segment(msgspec.Struct, frozen=True):
    name: str
    collection: str
    posts: int
    size: int
    sha256: str
    first_load: int
    last_load: int
    first_sequence: int


class IndexGroup(msgspec.Struct, frozen=True):
    """The segments that one index file covers."""

    name: str
    segments: tuple[str, ...]


class TableFile(msgspec.Struct, frozen=True, order=True, omit_defaults=True):
    name: str
    rows: int
    size: int
    sha256: str
    # Of an annotation's file: its least and greatest key, and its first and last step.
    keys: tuple[int, int] = (0, 0)
    steps: tuple[int, int] = (0, 0)


class Declared(msgspec.Struct, frozen=True, omit_defaults=True):
    """An annotation that a lake has."""

    # The step that first wrote it.
    since: int
    # Of a column that `annotate` added: text, integer, number or boolean.
    type: str = ""


class Manifest(msgspec.Struct):
    # Numbers are never used twice, not even after `undo`.
    last_step: int = msgspec.field(default=0, name="last_load")
    next_sequence: int = 0
    collections: dict[str, dict[str, Any]] = {}
    segments: dict[str, Segment] = {}
    groups: list[IndexGroup] = []
    tables: dict[str, list[TableFile]] = {}
    # Files that a commit has dropped but a running reader may still need, with the Unix time of that commit.
    retired: dict[str, int] = {}
    # The definitions of the user indexes, by name.
    indexes: dict[str, dict[str, Any]] = {}
    annotations: dict[str, Declared] = {}
    # Only before format 3: the steps and commands that have added columns to segments.
    enriched: list[str] = []
    # The files in `pages/`. Their `rows` are records.
    warcs: list[TableFile] = []
    # Tells the backups of different lakes apart.
    identity: str = ""
    # Whether the last step may commit again, so that its number cannot be cited yet.
    running: bool = False
    # Each step that changed what earlier steps select, with the first of those.
    revisions: list[tuple[int, int]] = []
    # The format that the files have. An older one is upgraded before it is used.
    format: int = FORMAT_VERSION

    @property
    def finished_step(self) -> int:
        return self.last_step - 1 if self.running else self.last_step

    def step_in_words(self, as_of: int | None) -> str:
        """How a caption names the state that was asked."""
        if as_of is None and self.running:
            return f"during step {self.last_step}, which cannot be cited until it ends"
        return f"as of step {self.last_step if as_of is None else as_of}"

    def user_columns(self) -> dict[str, str]:
        """The type of each column that `annotate` has added."""
        return {name: declared.type for name, declared in self.annotations.items() if declared.type}

    def to_json(self) -> bytes:
        return msgspec.json.encode(msgspec.structs.replace(self, segments=list(self.segments.values())))

    @classmethod
    def from_json(cls, data: bytes | msgspec.Raw) -> "Manifest":
        """Reads a manifest of this format or an older one. Raises ValueError if it is damaged."""
        # The version is read alone first, since a newer format may have any other fields.
        if (version := decode_json(data, _Versioned).format) > FORMAT_VERSION:
            raise LakeError(
                f"This lake has format version {version}, and this tweetlake reads up to version {FORMAT_VERSION}. "
                "Upgrade tweetlake to open it."
            )
        stored = decode_json(data, _StoredManifest)
        content = {name: getattr(stored, name) for name in cls.__struct_fields__}
        content["segments"] = {segment.name: segment for segment in stored.segments}
        return cls(**content)

    def copy(self) -> "Manifest":
        """A copy whose lists and dictionaries can be changed. The items that they share are immutable."""
        return msgspec.structs.replace(
            self,
            **{name: copy.copy(value) for name, value in msgspec.structs.asdict(self).items()}
            | {
                "collections": {name: dict(details) for name, details in self.collections.items()},
                "tables": {name: list(files) for name, files in self.tables.items()},
            },
        )

    def posts_in(self, group: IndexGroup) -> int:
        return sum(self.segments[name].posts for name in group.segments)


class _Versioned(msgspec.Struct):
    format: int


class _StoredManifest(Manifest, kw_only=True, forbid_unknown_fields=True):
    """A manifest as its file has it. The lists of files are required, so that a damaged lake never looks empty."""

    format: int
    segments: list[Segment]  # type: ignore[assignment]
    groups: list[IndexGroup]
    tables: dict[str, list[TableFile]]


def decode_json(data: bytes | msgspec.Raw, kind: type[T]) -> T:
    """Decodes a manifest, or a file that holds one. Raises ValueError if it is damaged."""
    try:
        return msgspec.json.decode(data, type=kind)
    except msgspec.DecodeError:
        from tweetlake.formats.json_values import well_formed

        # An older lake may have a lone surrogate in a collection's details, which msgspec refuses.
        mended = json.dumps(well_formed(json.loads(bytes(data))))
    try:
        return msgspec.json.decode(mended, type=kind)
    except msgspec.DecodeError as error:
        raise ValueError(error) from error


def listed_files(folder: Folder, manifest: Manifest) -> dict[Path, Segment | TableFile]:
    """The segments, side tables and WARC files that a manifest names."""
    files: dict[Path, Segment | TableFile] = {
        folder.segment(name): segment for name, segment in manifest.segments.items()
    }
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
