"""Looking up the annotations of posts, as one step left them."""

import json
from collections.abc import Sequence

import numpy as np
import pyarrow as pa
from xxhash import xxh3_64_hexdigest

from tweetlake.index.encoding import id_numbers
from tweetlake.index.posts import keys_at, post_keys
from tweetlake.index.reading import IndexFile
from tweetlake.index.row_values import hashes, text_hashes
from tweetlake.model.post import ENRICH_STEPS, FULL_SCHEMA, SCHEMA, STEPS_DONE
from tweetlake.runtime.arrays import (
    INT64_MAX,
    Ints,
    Mask,
    Numbers,
    is_among,
    offsets_of,
    run_starts,
    to_arrow,
    to_ints,
    unique,
    whole,
)
from tweetlake.store.annotations import INPUT, KEY, STEP, Annotation, annotations_of, may_hold, rows_with
from tweetlake.store.folder import Folder
from tweetlake.store.manifest import Manifest, TableFile
from tweetlake.store.segments import RowGroup

_STORED = frozenset(SCHEMA.names)
_KEPT_BYTES = 256 << 20


class Annotations:
    """A lake's annotations as of a step, for one question. It can be sent to workers."""

    def __init__(self, folder: Folder, manifest: Manifest, as_of: int | None = None) -> None:
        self.folder, self._as_of = folder, INT64_MAX if as_of is None else as_of
        self.by_name = annotations_of(manifest)
        self._by_column = {name: found for found in self.by_name.values() for name in found.columns.names}
        self._present = {name for name, declared in manifest.annotations.items() if declared.since <= self._as_of}
        self._files = {
            name: [file for file in annotation.files(manifest) if file.steps[0] <= self._as_of]
            for name, annotation in self.by_name.items()
        }
        self._kept: dict[tuple[str, ...], pa.Table | None] = {}
        self._room = _KEPT_BYTES

    @property
    def columns(self) -> list[str]:
        """Every column that can be asked for. One that the lake lacks is null."""
        return [*self._by_column, STEPS_DONE]

    @property
    def shown(self) -> list[str]:
        """The columns that the lake had at the step."""
        return [name for name, annotation in self._by_column.items() if annotation.name in self._present]

    def schema_of(self, columns: Sequence[str]) -> pa.Schema:
        """For columns of segments and of annotations."""
        return pa.schema(
            (self._by_column[name].columns if name in self._by_column else FULL_SCHEMA).field(name) for name in columns
        )

    def behind(self, columns: Sequence[str]) -> list[Annotation]:
        """The annotations that hold any of the columns."""
        names = [self._by_column[name].name for name in columns if name in self._by_column]
        names += ENRICH_STEPS if STEPS_DONE in columns else ()
        return [self.by_name[name] for name in dict.fromkeys(names)]

    def state(self, columns: Sequence[str], sequences: Sequence[int] = (0, INT64_MAX)) -> str:
        """A name that changes whenever the columns' values may, for the captures in a range."""
        files = [
            file
            for annotation in self.behind(columns)
            for file in self._files[annotation.name]
            if not annotation.made_from or (file.keys[0] <= sequences[1] and sequences[0] <= file.keys[1])
        ]
        seen = [(file.name, min(file.steps[1], self._as_of)) for file in files]
        return xxh3_64_hexdigest(json.dumps([seen, list(map(str, self.schema_of(columns).types))]).encode())

    def stored_columns(self, columns: Sequence[str]) -> list[str]:
        """The columns of a segment that `joined` needs to give these."""
        names = [name for name in columns if name in _STORED]
        for annotation in self.behind(columns):
            names += ["sequence", *annotation.made_from] if annotation.made_from else ["id", "post_key"]
        return list(dict.fromkeys(names))

    def read(self, group: RowGroup, columns: Sequence[str]) -> pa.Table:
        if _STORED.issuperset(columns):
            return group.read(columns)
        return self.joined(group.read(self.stored_columns(columns)), columns)

    def joined(self, posts: pa.Table, columns: Sequence[str]) -> pa.Table:
        """The columns for some captures, given their `stored_columns`."""
        found = {name: posts[name] for name in columns if name in _STORED}
        is_done = {}
        for annotation in self.behind(columns):
            names = [name for name in annotation.columns.names if name in columns]
            is_done[annotation.name], rows = self.of_posts(annotation, posts, names)
            if len(rows) < len(posts):
                rows = rows.take(pa.array(np.cumsum(is_done[annotation.name]) - 1, mask=~is_done[annotation.name]))
            found |= {name: rows[name] for name in names}
        if STEPS_DONE in columns:
            steps = sorted(ENRICH_STEPS)
            done = np.column_stack([is_done[step] for step in steps])
            listed, offsets = pa.array(steps).take(np.nonzero(done)[1]), offsets_of(done.sum(axis=1))
            found[STEPS_DONE] = pa.ListArray.from_arrays(offsets, listed, mask=pa.array(~done.any(axis=1)))
        return pa.table([found[name] for name in columns], schema=self.schema_of(columns))

    def of_posts(self, annotation: Annotation, posts: pa.Table, columns: Sequence[str]) -> tuple[Mask, pa.Table]:
        """Which captures have a row that is not void, and those rows."""
        keys = to_ints(posts["sequence"]) if annotation.made_from else key_numbers(whole(post_keys(posts)))
        rows = self.newest(annotation, [INPUT, *columns] if annotation.made_from else columns, unique(keys))
        held = to_ints(rows[KEY])
        has_row = is_among(keys, held)
        if annotation.made_from and len(rows):
            has_row &= to_ints(rows[INPUT]).take(held.searchsorted(keys), mode="clip") == inputs_of(annotation, posts)
        return has_row, rows.take(to_arrow(held.searchsorted(keys[has_row])))

    def newest(self, annotation: Annotation, columns: Sequence[str], keys: Ints | None = None) -> pa.Table:
        """The newest row for each of the ascending keys that has one, or for every key, in the order of keys."""
        columns = [KEY, STEP, *columns]
        files = (file for file in self._files[annotation.name] if keys is None or may_hold(file, keys))
        parts = [self._read(annotation, file, columns, keys) for file in files]
        rows = pa.concat_tables(parts) if parts else annotation.schema.empty_table().select(columns)
        held, steps = to_ints(rows[KEY]), to_ints(rows[STEP])
        if (held[1:] > held[:-1]).all() and (steps <= self._as_of).all():
            return rows
        order = np.lexsort((steps, held))[::-1]
        order = order[steps[order] <= self._as_of]
        return rows.take(to_arrow(order[run_starts(held[order])][::-1]))

    def _read(self, annotation: Annotation, file: TableFile, columns: list[str], keys: Ints | None) -> pa.Table:
        # Posts may come in any order of their keys, so a scan keeps a file by post that it needs a second time.
        name = (file.name, *columns)
        if keys is not None and not annotation.made_from:
            if name not in self._kept:
                self._kept[name] = None
            elif (kept := self._kept[name]) is not None:
                return rows_with(kept, keys)
            elif self._room > 0:
                kept = self._kept[name] = annotation.read(self.folder, file, columns).combine_chunks()
                self._room -= kept.nbytes
                return rows_with(kept, keys)
        return annotation.read(self.folder, file, columns, keys)


def key_numbers(posts: pa.Array) -> Ints:
    """A number for each post key: itself, which keeps tweets in the order of time, or else a negative hash."""
    numbers = id_numbers(posts, -1).copy()
    if len(others := np.flatnonzero(numbers < 0)):
        numbers[others] = hashes(posts.take(to_arrow(others))) | -(2**63)
    return numbers


def inputs_of(annotation: Annotation, posts: pa.Table) -> Ints:
    """For each capture, the hash of what an annotation is worked out from: its text, or its coordinates."""
    if "text" in annotation.made_from:
        return to_ints(posts["text_hash"]) if "text_hash" in posts.column_names else text_hashes(posts["text"])
    # Seven decimals are a centimetre. Products wrap round, as a hash should.
    lat, lon = (np.nan_to_num(whole(posts[name]).to_numpy(zero_copy_only=False), nan=999) for name in ("lat", "lon"))
    found: Ints = (lat * 1e7).astype(np.int64) * 0x1E3779B97F4A7C15 + (lon * 1e7).astype(np.int64)
    return found


def indexed_posts(file: IndexFile, rows: Ints, annotations: Sequence[Annotation]) -> pa.Table:
    """What stands for `stored_columns` of some rows, from the index alone."""
    posts = {name: to_arrow(file.values(name, rows)) for name in ("sequence", "text_hash")}
    if not all(annotation.made_from for annotation in annotations):
        posts["id"] = posts["post_key"] = keys_at(file, rows)
    if any("lat" in annotation.made_from for annotation in annotations):
        posts |= {name: to_arrow(_degrees(file, name, rows)) for name in ("lat", "lon")}
    return pa.table(posts)


def _degrees(file: IndexFile, name: str, rows: Ints) -> Numbers:
    index = file[name]
    codes, holders = index.pairs(range(len(index.keys)))
    order = np.argsort(holders)
    degrees = np.full(len(rows), np.nan)
    known = is_among(rows, holders[order])
    degrees[known] = index.keys.numbers[codes[order[holders[order].searchsorted(rows[known])]]]
    return degrees
