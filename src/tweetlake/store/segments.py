"""Writing and reading segments."""

from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple, TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from tweetlake.errors import LakeError
from tweetlake.model.post import SCHEMA, SOURCE_RECORD
from tweetlake.runtime.arrays import Ints, offsets_of, to_arrow, with_fields
from tweetlake.store.files import new_name, sha256_of
from tweetlake.store.folder import Folder
from tweetlake.store.manifest import Segment
from tweetlake.store.stores import Store

K = TypeVar("K")
# With the block that fills it, a segment usually stays under 2**17 rows, which saves a byte in each index entry.
SEGMENT_POSTS = 126_000
# Unpacked. Bounds the time between commits, and the memory for indexing, when posts are unusually large.
SEGMENT_BYTES = 1 << 30
# A row group is the least that can be read, so a page of results costs up to twenty of them.
ROW_GROUP_POSTS = 4096

_FEW_VALUES = ["platform", "collection", "load", "source", "lang", "client", "fullness", "visibility"]
_LARGEST = [*SOURCE_RECORD, "text", "author_description"]
_LEAVES = [f"{column.name}.list.element" if pa.types.is_list(column.type) else column.name for column in SCHEMA]
_ENCODINGS = dict.fromkeys(["line", "sequence"], "DELTA_BINARY_PACKED") | dict.fromkeys(
    ["id", "text", "author", "author_name", "author_description", "urls.list.element", "raw"], "DELTA_LENGTH_BYTE_ARRAY"
)


class SegmentWriter:
    def __init__(self, folder: Folder, schema: pa.Schema) -> None:
        self.name = new_name("segment")
        self.posts = 0
        self._path = folder.segment(self.name)
        self._first: dict[str, pa.Scalar] = {}
        self._last_load = 0
        self._writer = pq.ParquetWriter(
            self._path,
            schema,
            compression="zstd",
            # Level 3 makes the largest columns a tenth smaller, for a twentieth more time.
            compression_level=dict.fromkeys(_LEAVES, 1) | dict.fromkeys(_LARGEST, 3),
            use_dictionary=_FEW_VALUES,
            column_encoding=_ENCODINGS,
            write_statistics=["created_at", "load", "sequence"],
            data_page_size=8 << 20,
            data_page_version="2.0",
            write_page_checksum=True,
            store_schema=False,
        )

    @property
    def collection(self) -> str:
        return str(self._first["collection"].as_py())

    def write(self, posts: pa.Table) -> None:
        """Adds posts of the segment's collection. They come in order of `sequence`."""
        if not self.posts:
            self._first = {name: posts[name][0] for name in ("collection", "load", "sequence")}
        self._last_load = posts["load"][-1].as_py()
        self.posts += len(posts)
        groups = -(-len(posts) // ROW_GROUP_POSTS)
        self._writer.write_table(posts, row_group_size=-(-len(posts) // groups))

    def close(self) -> Segment:
        self._writer.close()
        collection, load, sequence = (value.as_py() for value in self._first.values())
        size = self._path.stat().st_size
        return Segment(self.name, collection, self.posts, size, sha256_of(self._path), load, self._last_load, sequence)


class RowGroup(NamedTuple):
    first_sequence: int
    store: Store
    path: Path
    number: int
    # Positions within the row group, or None for all of it.
    rows: Ints | None
    # Kept here, since a scan lists more segments than the cache holds before it reads any.
    footer: pq.FileMetaData | None = None

    def read(self, columns: Sequence[str]) -> pa.Table:
        try:
            with pq.ParquetFile(
                self.store.parquet_input(self.path),
                metadata=self.footer,
                pre_buffer=self.store.is_remote,
                page_checksum_verification=True,
            ) as file:
                table = file.read_row_group(self.number, columns, use_threads=False)
        except (OSError, pa.ArrowInvalid) as error:
            raise _unreadable(self.store, self.path, error) from error
        if self.rows is not None and len(self.rows) < len(table) and table.num_columns:
            table = table.take(to_arrow(self.rows))
        if table.num_columns < len(columns):
            count = len(table if self.rows is None else self.rows)
            return with_fields(table, [SCHEMA.field(name) for name in columns], count)
        return table


def in_runs(sizes: Mapping[K, int]) -> list[dict[K, int]]:
    """Groups segments, in order, into runs of about a full segment's posts, since each task has a fixed cost."""
    runs: list[dict[K, int]] = []
    room = 0
    for name, posts in sizes.items():
        if posts > room:
            runs.append({})
            room = SEGMENT_POSTS
        runs[-1][name], room = posts, room - posts
    return runs


def posts_in(folder: Folder, segment: str) -> int:
    return int(_footer(folder.store, folder.segment(segment))[1][-1])


def row_groups(folder: Folder, segment: str, rows: Ints | None = None) -> Iterator[RowGroup]:
    """The row groups that hold the given rows of a segment, which are in ascending order."""
    path = folder.segment(segment)
    metadata, starts = _footer(folder.store, path)
    cuts = starts if rows is None else np.searchsorted(rows, starts)
    sequence = _place_of_sequence(metadata)
    for number in np.flatnonzero(np.diff(cuts)).tolist():
        within = None if rows is None else rows[cuts[number] : cuts[number + 1]] - starts[number]
        first_sequence = metadata.row_group(number).column(sequence).statistics.min
        yield RowGroup(first_sequence, folder.store, path, number, within, metadata)


def _place_of_sequence(metadata: pq.FileMetaData) -> int:
    """Columns are found by name, since a segment from before a column was added lacks it."""
    usual = SCHEMA.get_field_index("sequence")
    places = (usual, *range(metadata.num_columns)) if usual < metadata.num_columns else range(metadata.num_columns)
    return next(place for place in places if metadata.schema.column(place).path == "sequence")


@lru_cache(maxsize=96)
def _footer(store: Store, path: Path) -> tuple[pq.FileMetaData, Ints]:
    try:
        metadata = pq.read_metadata(store.parquet_input(path))
    except (OSError, pa.ArrowInvalid) as error:
        raise _unreadable(store, path, error) from error
    return metadata, offsets_of(np.array([metadata.row_group(n).num_rows for n in range(metadata.num_row_groups)]))


def _unreadable(store: Store, path: Path, error: Exception) -> LakeError:
    shown = store.location(path)
    return LakeError(f"The segment {shown} is missing or damaged ({error}). Restore it from a copy of the lake.")
