"""Writing an index file, from posts or by merging other index files."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from tweetlake.index.container import ContainerWriter
from tweetlake.index.definitions import Definition
from tweetlake.index.encoding import encode, unite
from tweetlake.index.key_functions import keys_of
from tweetlake.index.keys import Keys
from tweetlake.index.reading import DENSE, IndexFile, Numbered
from tweetlake.index.row_values import ROW_VALUES
from tweetlake.runtime.arrays import NO_INTS, NO_TIME, Ints, Numbers, join, offsets_of, ranges, run_starts, to_ints
from tweetlake.store.files import completing, flush, new_name

# How many entries a merge sorts at a time.
_BATCH_ENTRIES = 1 << 18


class _Content(NamedTuple):
    """An index before it is sorted."""

    keys: Keys
    is_list: bool
    position_bits: int
    # Codes and entries, in any order. Each batch holds all the entries of its keys, and the keys ascend.
    batches: Iterable[tuple[Ints, Ints]]
    # For lists that few rows have: nothing is stored for the other rows.
    is_sparse: bool = False
    # Whether each batch is in order already, and has no pair twice.
    is_sorted: bool = False


def build(path: Path, segments: Mapping[str, int], posts: pa.Table, definitions: Iterable[Definition]) -> None:
    """Indexes the posts of segments of these sizes, given the columns that the definitions need."""
    times = to_ints(posts["created_at"], NO_TIME)
    ids = encode(posts["id"].combine_chunks(), "id")
    with _index_file(path, segments, times, ids[1], np.arange(len(posts))) as (writer, rows):
        for name in (name for name in ROW_VALUES if name in posts.column_names):
            _write_values(writer, name, to_ints(posts[name]))
        for definition in definitions:
            content = _extract(definition, posts, rows, ids if definition.name == "id" else None)
            _write_index(writer, definition, content, len(rows))


def merge(path: Path, sources: Sequence[Path], segments: Sequence[str], definitions: Iterable[Definition]) -> None:
    """Joins the index files in `sources` into one that covers only `segments`, in the order of the sources."""
    files = [IndexFile(source) for source in sources]
    sizes = {name: posts for file in files for name, posts in file.segments.items() if name in segments}
    new_starts = dict(zip(sizes, offsets_of(np.array(list(sizes.values()))).tolist(), strict=False))
    # For each row of each file: first its place in the kept segments, then its new row. Negative if it is dropped.
    row_maps = [_moved_places(file, new_starts) for file in files]
    with _index_file(path, sizes, *_kept_posts(files, row_maps)) as (writer, new_rows):
        size, start = len(new_rows), 0
        for row_map in row_maps:
            kept = row_map >= 0
            row_map[kept] = new_rows[start : (start := start + int(kept.sum()))]
        del new_rows
        for name in ROW_VALUES:
            _write_values(writer, name, join([values for file in files for values in _values_of(file, name, sizes)]))

        def merge_one(definition: Definition) -> None:
            content = _gather(definition, files, row_maps, size)
            # One file keeps the order of its rows, and so of its entries. Only dense keys come out of order.
            is_sorted = len(files) == 1 and not files[0][definition.name].has_dense_keys
            _write_index(writer, definition, content._replace(is_sorted=is_sorted), size)
            for file in files:
                file.container.release_pages()
            pa.default_memory_pool().release_unused()

        # Sorting releases the interpreter's lock. More threads would need more memory than a load may use.
        with ThreadPoolExecutor(min(2, os.cpu_count() or 1)) as pool:
            list(pool.map(merge_one, definitions))


def build_sidecar(path: Path, segments: Mapping[str, int], posts: pa.Table, definitions: Iterable[Definition]) -> None:
    """Indexes segments with rows in stored order. `merge_sidecars` then renumbers the rows for questions."""
    rows = np.arange(size := len(posts))
    with _numbered_file(path, segments, rows, new_name("rows")) as writer:
        for definition in definitions:
            _write_index(writer, definition, _extract(definition, posts, rows, None), size)


def merge_sidecars(
    path: Path, main: IndexFile, sources: Mapping[Numbered, Iterable[str]], definitions: Iterable[Definition]
) -> None:
    """Joins sidecars into one with the rows of `main`. Each source comes with the segments to take from it."""
    places = main.places(np.arange(main.rows))
    # The extra item takes the negative places of dropped rows.
    row_at = np.full(main.rows + 1, -1, np.int32)
    row_at[places] = np.arange(main.rows)
    starts = dict(zip(main.segments, main.segment_starts.tolist(), strict=False))
    row_maps = [
        row_at[np.maximum(_moved_places(file, {name: starts[name] for name in names}), -1)]
        for file, names in sources.items()
    ]
    with _numbered_file(path, main.segments, places, main.numbering) as writer:
        for definition in definitions:
            _write_index(writer, definition, _gather(definition, list(sources), row_maps, main.rows), main.rows)


def build_from_pairs(path: Path, main: IndexFile, definition: Definition, keys: Keys, codes: Ints, rows: Ints) -> None:
    """Writes one index with the rows of `main`, in which row `rows[n]` has the key with code `codes[n]`."""
    with _numbered_file(path, main.segments, NO_INTS, main.numbering) as writer:
        content = _Content(keys, True, 0, [(codes, rows)], is_sparse=len(rows) * DENSE < main.rows)
        _write_index(writer, definition, content, main.rows)


def _write_values(writer: ContainerWriter, name: str, values: Ints) -> None:
    writer.packed(f"value {name}", values)
    if name == "sequence" and len(values):
        writer.note("sequences", [int(values.min()), int(values.max())])


def _values_of(file: IndexFile, name: str, segments: Mapping[str, int]) -> Iterator[Ints]:
    """A row value of each of the file's segments that is among `segments`."""
    values = file.container.packed(f"value {name}")
    for segment, (start, stop) in zip(file.segments, pairwise(file.segment_starts.tolist()), strict=True):
        if segment in segments:
            yield values.slice(start, stop)


def _moved_places(file: Numbered, new_starts: Mapping[str, int]) -> Numbers:
    starts = np.array([new_starts.get(name, -file.rows) for name in file.segments])
    return ranges(starts, np.diff(file.segment_starts)).astype(np.int32)[file.places(np.arange(file.rows))]


def _kept_posts(files: Sequence[IndexFile], places: Sequence[Numbers]) -> tuple[Ints, Ints, Numbers]:
    """The time, id code and place of each post that stays."""
    kept = [np.flatnonzero(moved >= 0) for moved in places]
    if len(files) == 1:
        # Rows sort as their ids do, and have no ties.
        return files[0].times[kept[0]], kept[0], places[0][kept[0]]
    id_codes = unite([file["id"].keys for file in files])[1]
    return (
        join([file.times[rows] for file, rows in zip(files, kept, strict=True)]),
        join([codes[file["id"].code_of(rows)] for file, rows, codes in zip(files, kept, id_codes, strict=True)]),
        np.concatenate([moved[rows] for moved, rows in zip(places, kept, strict=True)]),
    )


@contextmanager
def _index_file(
    path: Path, segments: Mapping[str, int], times: Ints, ids: Ints, places: Numbers
) -> Iterator[tuple[ContainerWriter, Ints]]:
    """Opens a file for the posts with these times, id codes and places, and gives each post's row in it."""
    order = np.argsort(ids)
    # Tweet ids grow with time, so this second sort usually finds its work done.
    order = order[np.argsort(times[order], kind="stable")]
    rows = np.empty(len(order), np.int64)
    rows[order] = np.arange(len(order))
    with _numbered_file(path, segments, places[order], new_name("rows")) as writer:
        writer.plain("times", times[order])
        del order, times, ids, places
        yield writer, rows


@contextmanager
def _numbered_file(
    path: Path, segments: Mapping[str, int], places: Numbers, numbering: str
) -> Iterator[ContainerWriter]:
    path.parent.mkdir(exist_ok=True)
    with completing(path) as partial:
        with partial.open("wb") as file:
            writer = ContainerWriter(file)
            writer.note("segments", segments)
            writer.note("numbering", numbering)
            writer.packed("places", places)
            del places
            yield writer
            writer.finish()
        flush(partial)


def _extract(definition: Definition, posts: pa.Table, rows: Ints, encoded: tuple[Keys, Ints] | None) -> _Content:
    values = keys_of(definition, posts)
    is_list = pa.types.is_list(values.type) or pa.types.is_large_list(values.type)
    entries, position_bits = rows, 0
    if is_list:
        lengths = to_ints(values.value_lengths(), 0)
        values = values.flatten()
        if definition.positions:
            # The largest position is never used, so no phrase can run on into the next row.
            position_bits = max(1, int(lengths.max()).bit_length())
            entries = ranges(rows << position_bits, lengths)
        else:
            entries = np.repeat(rows, lengths)
    keys, codes = encoded or encode(values, definition.kind)
    if values.null_count:
        known = np.flatnonzero(codes >= 0)
        codes, entries = codes[known], entries[known]
    return _Content(keys, is_list, position_bits, [(codes, entries)])


def _gather(definition: Definition, files: Sequence[Numbered], row_maps: Sequence[Numbers], size: int) -> _Content:
    indexes = [file[definition.name] for file in files]
    keys, code_maps = unite([index.keys for index in indexes])
    position_bits = max(index.position_bits for index in indexes)
    drops_rows = size < sum(file.rows for file in files)
    counts = np.zeros(len(keys), np.int64)
    for index, code_map in zip(indexes, code_maps, strict=True):
        counts[code_map] += index.counts.slice()
    cuts = [*np.flatnonzero(run_starts(offsets_of(counts)[:-1] // _BATCH_ENTRIES)).tolist(), len(keys)]

    def batches() -> Iterator[tuple[Ints, Ints]]:
        for low, high in pairwise(cuts):
            all_codes, all_entries = [], []
            for file, index, code_map, row_map in zip(files, indexes, code_maps, row_maps, strict=True):
                start, stop = code_map.searchsorted([low, high]).tolist()
                codes, entries = index.pairs(range(start, stop), labels=code_map[start:stop])
                moved = row_map.take(entries >> index.position_bits).astype(np.int64)
                if position_bits:
                    moved <<= position_bits
                    moved |= entries & ((1 << index.position_bits) - 1)
                kept = moved >= 0 if drops_rows else slice(None)
                all_codes.append(codes[kept])
                all_entries.append(moved[kept])
                if size > _BATCH_ENTRIES * 8:
                    file.container.release_pages()
            yield join(all_codes), join(all_entries)

    return _Content(keys, indexes[0].is_list, position_bits, batches())


def _sorted_pairs(majors: Ints, minors: Ints, minor_bits: int) -> tuple[Ints, Ints]:
    """The distinct pairs in ascending order. One sort of packed pairs is many times faster than an argsort."""
    base = int(majors.min())
    if (int(majors.max()) - base).bit_length() + minor_bits > 63:
        pairs = np.unique(np.stack([majors, minors]), axis=1)
        return pairs[0], pairs[1]
    packed = majors - base
    packed <<= minor_bits
    packed |= minors
    packed.sort()
    if not (is_new := run_starts(packed)).all():
        packed = packed[is_new]
    majors = packed >> minor_bits
    majors += base
    packed &= (1 << minor_bits) - 1
    return majors, packed


def _write_index(writer: ContainerWriter, definition: Definition, content: _Content, size: int) -> None:
    name, entry_bits = definition.name, size.bit_length() + content.position_bits
    narrow: Callable[[Ints], Numbers] = (lambda values: values.astype(np.uint32)) if entry_bits <= 32 else np.asarray
    present, counts, stored, entry_chunks = [], [], [], []
    scans_dense_keys = definition.by_post and not content.is_list
    row_codes = np.zeros(size if scans_dense_keys else 0, np.int32)
    has_row_starts = content.is_list and not content.is_sparse
    row_lengths = np.zeros(size if has_row_starts else 0, np.int64)
    key_count = 0
    for codes, entries in content.batches:
        if not len(codes):
            continue
        if not content.is_sorted:
            codes, entries = _sorted_pairs(codes, entries, entry_bits)
        rows = entries >> content.position_bits if content.position_bits else entries
        is_new_key = run_starts(codes)
        starts = np.flatnonzero(is_new_key)
        lengths = np.diff(starts, append=len(codes))
        present.append(codes[starts])
        counts.append(np.add.reduceat(is_new_key | run_starts(rows), starts) if content.position_bits else lengths)
        if has_row_starts:
            np.add.at(row_lengths, rows, 1)
        if scans_dense_keys:
            row_codes[rows] = np.repeat(np.arange(key_count + 1, key_count + 1 + len(starts), dtype=np.int32), lengths)
            if (is_dense := lengths * DENSE >= size).any():
                entries, lengths = entries[np.repeat(~is_dense, lengths)], np.where(is_dense, 0, lengths)
        key_count += len(starts)
        stored.append(lengths)
        entry_chunks.append(narrow(entries))

    # A key whose posts are all gone must not stay behind in the file.
    (content.keys if key_count == len(content.keys) else content.keys.subset(join(present))).write(writer, name)
    writer.packed(f"{name}.counts", join(counts))
    writer.packed(f"{name}.starts", offsets_of(join(stored)))
    writer.packed(f"{name}.entries", *entry_chunks)
    writer.packed(f"{name}.row_starts", offsets_of(row_lengths) if has_row_starts else NO_INTS)
    if content.is_sparse:
        writer.plain(f"{name}.entry_rows", np.sort(np.concatenate([NO_INTS, *entry_chunks])))
    if content.is_list and definition.by_post and entry_chunks:
        row_codes = _codes_by_row(entry_chunks, join(stored))
    writer.packed(f"{name}.codes", row_codes)
    writer.note(
        name, {"is_list": content.is_list, "by_post": definition.by_post, "position_bits": content.position_bits}
    )


def _codes_by_row(row_chunks: list[Numbers], lengths: Ints) -> Numbers:
    pairs = np.empty((int(lengths.sum()), 2), "<u4")
    pairs[:, 0] = np.repeat(np.arange(len(lengths), dtype=np.uint32), lengths)
    np.concatenate(row_chunks, out=pairs[:, 1])
    # Read as one little-endian number, a pair sorts by row and then by code.
    pairs.view("<u8").reshape(-1).sort()
    return pairs[:, 0]
