"""The side tables: what a lake holds besides posts. Each is a list of immutable Parquet files in the manifest."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.parquet as pq

from tweetlake.errors import LakeError
from tweetlake.model.post import TIME
from tweetlake.runtime.arrays import with_fields
from tweetlake.store.files import new_name, sha256_of
from tweetlake.store.folder import Folder
from tweetlake.store.manifest import Manifest, TableFile
from tweetlake.store.tiers import due_merges

OUTCOMES = ["added", "replaced", "duplicates", "notices", "rejected"]
_FULL_FILE_BYTES = 16 << 20


class SideTable(NamedTuple):
    name: str
    schema: pa.Schema

    def files(self, manifest: Manifest) -> list[TableFile]:
        return manifest.tables.get(self.name, [])

    def table_of(self, rows: Sequence[tuple[Any, ...]]) -> pa.Table:
        return pa.Table.from_struct_array(pa.array(rows, pa.struct(self.schema)))

    def read(self, folder: Folder, files: Sequence[TableFile], columns: Sequence[str] | None = None) -> pa.Table:
        """A column that an older file lacks is null."""
        fields = [self.schema.field(name) for name in columns or self.schema.names]
        tables = [pa.schema(fields).empty_table()]
        for file in files:
            path = folder.table(file.name)
            try:
                with pq.ParquetFile(folder.store.parquet_input(path), page_checksum_verification=True) as reader:
                    rows = reader.read([field.name for field in fields], use_threads=False)
                tables.append(with_fields(rows, fields, file.rows))
            except (OSError, pa.ArrowInvalid) as error:
                message = f"{folder.store.location(path)} is missing or damaged ({error}). Restore it from a copy."
                raise LakeError(message) from error
        return pa.concat_tables(tables)

    def append(self, folder: Folder, manifest: Manifest, rows: pa.Table) -> None:
        if len(rows):
            manifest.tables.setdefault(self.name, []).append(self._write(folder, rows))

    def edit(self, folder: Folder, manifest: Manifest, edited: Callable[[pa.Table], pa.Table]) -> None:
        """Rewrites the files that the edit changes."""
        for file in list(self.files(manifest)):
            rows = self.read(folder, [file])
            if not (kept := edited(rows)).equals(rows):
                manifest.tables[self.name].remove(file)
                self.append(folder, manifest, kept)

    def merge(self, folder: Folder, manifest: Manifest, eager: bool) -> None:
        for files in due_merges(self.files(manifest), lambda file: file.size, _FULL_FILE_BYTES, eager):
            manifest.tables[self.name] = [file for file in self.files(manifest) if file not in files]
            self.append(folder, manifest, self.read(folder, files))

    def _write(self, folder: Folder, rows: pa.Table) -> TableFile:
        path = folder.table(name := new_name(self.name))
        rows = rows.select(self.schema.names).cast(self.schema)
        pq.write_table(rows, path, compression="zstd", write_statistics=False, write_page_checksum=True)
        return TableFile(name, len(rows), path.stat().st_size, sha256_of(path))


_TEXT, _NUMBER = pa.string(), pa.int64()
# The column `part` holds the source's number within its load.
_ORIGIN = [("collection", _TEXT), ("load", _NUMBER), ("part", _NUMBER), ("source", _TEXT)]

# One row for each source in each commit, with the counts of that commit.
LEDGER = SideTable(
    "ledger",
    pa.schema(
        [
            *_ORIGIN,
            ("format", _TEXT),
            *((outcome, _NUMBER) for outcome in OUTCOMES),
            # The duplicates that differed from every capture of their post, and were stored.
            ("kept", _NUMBER),
            ("problem", _TEXT),
            ("sha256", _TEXT),
            ("loaded_at", TIME),
            ("entry", _NUMBER),
            ("bookmark", _TEXT),
        ]
    ),
)
# Sorts rejects and notices in the order in which they were read.
AS_READ = [(name, "ascending") for name in ("load", "part", "line")]
REJECTS = SideTable("rejects", pa.schema([*_ORIGIN, ("line", _NUMBER), ("reason", _TEXT), ("record", pa.binary())]))
NOTICES = SideTable(
    "notices",
    pa.schema(
        [
            *_ORIGIN,
            ("line", _NUMBER),
            ("kind", _TEXT),
            ("id", _TEXT),
            ("record", pa.binary()),
            ("at", TIME),
            ("up_to", _NUMBER),
        ]
    ),
)
# A mark names a capture by `sequence`, and `id` serves to find its row. It holds from the step `load` on. `cause` is
# the step that brought its notice. Of a capture's marks with one `kind` and `reason`, the last by `order` counts.
MARKS = SideTable(
    "marks",
    pa.schema(
        {"kind": _TEXT, "id": _TEXT, "collection": _TEXT, "sequence": _NUMBER, "load": _NUMBER, "cause": _NUMBER}
        | {"reason": _NUMBER, "order": _NUMBER, "sets": pa.bool_()}
    ),
)
# The `reason` of a mark that no notice can take back. Any other is a hash of the notice's subject.
FINAL = 0
# `order` is a notice's time, or for one without a time this plus its place in its load.
UNTIMED = 1 << 62
WITHDRAWALS = SideTable(
    "withdrawals", pa.schema([("id", _TEXT), ("kind", _TEXT), ("withdrawn_at", TIME), ("reason", _TEXT)])
)
# The reason of a reject whose record is not kept.
WITHDRAWN = "it is of something that was withdrawn"
# How many of a load's posts withdrawals have taken out, so that the ledger still adds up.
ERASED = SideTable("erased", pa.schema([("collection", _TEXT), ("load", _NUMBER), ("posts", _NUMBER)]))
# One row for each step in each commit. `posts` counts those that the commit brought or changed.
HISTORY = SideTable(
    "history",
    pa.schema({"number": _NUMBER, "command": _TEXT, "options": _TEXT, "version": _TEXT, "at": TIME, "posts": _NUMBER}),
)
# Those that have the columns `collection` and `load`.
SIDE_TABLES = [LEDGER, REJECTS, NOTICES, MARKS, ERASED]


def unlogged(withdrawals: pa.Table, log: pa.Table) -> pa.Table:
    """The withdrawals whose kind and id the log lacks."""
    return withdrawals.join(log.select(["kind", "id"]), ["kind", "id"], join_type="left anti", use_threads=False)
