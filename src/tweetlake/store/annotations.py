"""The files of annotations: values about posts that a person or a model gave.

Each annotation is a list of immutable Parquet files in the manifest. Rows are only added, each with its step, so a
newer row shadows an older one and `--as-of` still finds the older. A file is sorted by key, and the manifest has its
range of keys and of steps.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from tweetlake.errors import LakeError
from tweetlake.model.post import ADDED_BY, MADE_FROM
from tweetlake.runtime.arrays import Ints, is_among, ranges, to_arrow, to_ints
from tweetlake.store.files import new_name, sha256_of
from tweetlake.store.folder import Folder
from tweetlake.store.manifest import Declared, Manifest, TableFile
from tweetlake.store.stores import Store
from tweetlake.store.tiers import due_merges

# A capture's `sequence`, or the number that stands for `POST`.
KEY = "_key"
STEP = "_step"
# Of what was worked out: hashes of the settings, and of the capture's input.
SETTINGS, INPUT = "_settings", "_input"
# Of what people gave: the post's key, or while the value waits for its post, the id that was given.
POST = "_post"
# Of a value that waits: what was given to tell apart the posts that have its id.
COLLECTION, TEXT_HASH = "_collection", "_text_hash"

USER_TYPES = {"text": pa.string(), "integer": pa.int64(), "number": pa.float64(), "boolean": pa.bool_()}
_ROW_GROUP_ROWS = 4096
# These bound the cost of a merge, and of erasing a row.
_FULL_ROWS, _FULL_BYTES = 1 << 19, 16 << 20


class Annotation(NamedTuple):
    name: str
    columns: pa.Schema
    # The columns of a capture that it is worked out from. Without any, people give it, and it belongs to the post.
    made_from: tuple[str, ...] = ()
    is_waiting: bool = False

    @property
    def waiting(self) -> "Annotation":
        """Its values for ids that no post has yet."""
        return self._replace(is_waiting=True)

    @property
    def table(self) -> str:
        return f"{'waiting' if self.is_waiting else 'annotation'}:{self.name}"

    @property
    def schema(self) -> pa.Schema:
        about = {SETTINGS: pa.int64(), INPUT: pa.int64()} if self.made_from else {POST: pa.string()}
        about |= {COLLECTION: pa.string(), TEXT_HASH: pa.int64()} if self.is_waiting else {}
        return pa.schema([(KEY, pa.int64()), (STEP, pa.int64()), *about.items(), *self.columns])

    def files(self, manifest: Manifest) -> list[TableFile]:
        return manifest.tables.get(self.table, [])

    def read(self, folder: Folder, file: TableFile, columns: Sequence[str], keys: Ints | None = None) -> pa.Table:
        """A file's rows, or those with the ascending keys, from only the row groups that may hold one."""
        path, schema = folder.table(file.name), self.schema
        with _reporting_damage(folder.store, path):
            footer, lows, highs = _footer(folder.store, path)
            wanted = np.ones(len(lows)) if keys is None else keys.searchsorted(highs, "right") > keys.searchsorted(lows)
            with pq.ParquetFile(
                folder.store.parquet_input(path),
                metadata=footer,
                pre_buffer=folder.store.is_remote,
                page_checksum_verification=True,
            ) as reader:
                rows = reader.read_row_groups(np.flatnonzero(wanted).tolist(), columns, use_threads=False)
        # A column of whole numbers may have had fractions added since.
        rows = rows.cast(pa.schema(schema.field(name) for name in columns), safe=False)
        return rows if keys is None else rows_with(rows, keys)

    def write(self, folder: Folder, rows: pa.Table) -> list[TableFile]:
        """Writes files for `add`."""
        rows = rows.select(self.schema.names).cast(self.schema)
        order = np.lexsort((to_ints(rows[STEP]), to_ints(rows[KEY])))
        parts = np.array_split(order, -(-len(rows) // _FULL_ROWS)) if len(rows) else []
        return [_write(folder, rows.take(to_arrow(part))) for part in parts]

    def add(self, manifest: Manifest, files: Sequence[TableFile], step: int) -> None:
        """Lists new files. The lake has the annotation from the first such step on."""
        manifest.annotations.setdefault(self.name, Declared(step))
        self._replace_files(manifest, [], files)

    def edit(self, folder: Folder, manifest: Manifest, keys: Ints, edited: Callable[[pa.Table], pa.Table]) -> None:
        """Rewrites the files that hold any of the ascending keys, if the edit changes them."""
        for file in list(self.files(manifest)):
            if may_hold(file, keys) and len(self.read(folder, file, [KEY], keys)):
                rows = self.read(folder, file, self.schema.names)
                if not (kept := edited(rows)).equals(rows):
                    self._replace_files(manifest, [file], self.write(folder, kept))

    def merge(self, folder: Folder, manifest: Manifest, eager: bool) -> None:
        """Merges small files by tiers. Shadowed rows stay, since `--as-of` needs them."""
        for files in due_merges(self.files(manifest), _share_filled, 1, eager):
            rows = pa.concat_tables(self.read(folder, file, self.schema.names) for file in files)
            self._replace_files(manifest, files, self.write(folder, rows))

    def _replace_files(self, manifest: Manifest, old: Sequence[TableFile], new: Sequence[TableFile]) -> None:
        if files := [*(file for file in self.files(manifest) if file not in old), *new]:
            manifest.tables[self.table] = files
        else:
            manifest.tables.pop(self.table, None)


BUILT_IN = {name: Annotation(name, pa.schema(columns), MADE_FROM.get(name, ())) for name, columns in ADDED_BY.items()}


def annotations_of(manifest: Manifest) -> dict[str, Annotation]:
    """The built-in annotations, whether or not the lake has them, and then the user's."""
    return BUILT_IN | {
        name: Annotation(name, pa.schema({name: USER_TYPES[kind]})) for name, kind in manifest.user_columns().items()
    }


def may_hold(file: TableFile, keys: Ints) -> bool:
    """Whether any of the ascending keys is in the file's range."""
    return bool(keys.searchsorted(file.keys[1], "right") > keys.searchsorted(file.keys[0]))


def rows_with(rows: pa.Table, keys: Ints) -> pa.Table:
    """Those of a file's rows that have one of the ascending keys."""
    held = to_ints(rows[KEY])
    if len(held) < 4 * len(keys):
        places = np.flatnonzero(is_among(held, keys))
    else:
        starts = held.searchsorted(keys)
        places = ranges(starts, held.searchsorted(keys, "right") - starts)
    return rows if len(places) == len(rows) else rows.take(to_arrow(places))


def _share_filled(file: TableFile) -> float:
    return max(file.rows / _FULL_ROWS, file.size / _FULL_BYTES)


def _write(folder: Folder, rows: pa.Table) -> TableFile:
    path = folder.table(name := new_name("annotation"))
    # An executor's folder for a lake in a store starts empty.
    path.parent.mkdir(parents=True, exist_ok=True)
    pq.write_table(
        rows,
        path,
        row_group_size=_ROW_GROUP_ROWS,
        compression="zstd",
        use_dictionary=False,
        column_encoding={KEY: "DELTA_BINARY_PACKED"},
        write_statistics=[KEY],
        write_page_checksum=True,
    )
    keys, steps = ((int(values.min()), int(values.max())) for values in (to_ints(rows[KEY]), to_ints(rows[STEP])))
    return TableFile(name, len(rows), path.stat().st_size, sha256_of(path), keys, steps)


@lru_cache(maxsize=256)
def _footer(store: Store, path: Path) -> tuple[pq.FileMetaData, Ints, Ints]:
    """A file's footer, and the least and greatest key of each row group."""
    footer = pq.read_metadata(store.parquet_input(path))
    about = [footer.row_group(number).column(0).statistics for number in range(footer.num_row_groups)]
    return footer, np.array([keys.min for keys in about]), np.array([keys.max for keys in about])


@contextmanager
def _reporting_damage(store: Store, path: Path) -> Iterator[None]:
    try:
        yield
    except (OSError, pa.ArrowInvalid) as error:
        raise LakeError(f"{store.location(path)} is missing or damaged ({error}). Restore it from a copy.") from error
