"""The sidecars of annotations. Each holds one index for one group in one state of the annotation."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import cache
from pathlib import Path

import numpy as np
import pyarrow as pa

from tweetlake.index.annotations import Annotations, indexed_posts
from tweetlake.index.catalog import index_path, is_writable
from tweetlake.index.definitions import IN_STATE, Definition, IndexSet
from tweetlake.index.encoding import encode, unite
from tweetlake.index.keys import Keys
from tweetlake.index.posts import captures_of
from tweetlake.index.reading import IndexFile, Numbered
from tweetlake.index.sidecars import remove_old_states
from tweetlake.runtime.arrays import Ints, join, to_arrow, to_ints, whole
from tweetlake.store.annotations import POST


def attach_annotation(annotations: Annotations, index: Definition, files: Mapping[str, IndexFile]) -> Definition:
    """Opens or builds an annotation's index for each group. Returns it under a name for this state."""
    index_set = IndexSet(index.name, (index,), index.columns).in_state(annotations.state(index.columns))
    given = cache(lambda: _given(annotations, index))

    def build(path: Path, file: IndexFile) -> Numbered:
        from tweetlake.index.writing import build_from_pairs

        if annotations.behind(index.columns)[0].made_from:
            parts = _worked_out(annotations, index, file)
        else:
            posts, values = given()
            places, rows = captures_of(file, posts)
            parts = iter([(rows, values.take(to_arrow(places)))])
        build_from_pairs(path, file, index, *_pairs(index, parts))
        return Numbered(path)

    for group, file in files.items():
        if index_set.name in file.attached:
            continue
        # A group's file lasts while the annotation changes only for other groups.
        state = annotations.state(index.columns, file.sequence_range)
        path, sidecar = index_path(annotations.folder, f"{group}.{index.name}{IN_STATE}{state}"), None
        with suppress(OSError, ValueError):
            sidecar = found if (found := Numbered(path)).numbering == file.numbering else None
        if sidecar is None and is_writable(annotations.folder):
            sidecar = build(path, file)
            remove_old_states(annotations.folder, group, index.name)
        elif sidecar is None:
            from tempfile import TemporaryDirectory

            # A read-only lake still answers. The map keeps the file alive after its folder is gone.
            with TemporaryDirectory() as temporary:
                sidecar = build(Path(temporary, path.name), file)
        file.attach(index_set, sidecar)
    return index_set.definitions[0]


def _given(annotations: Annotations, index: Definition) -> tuple[Keys, pa.Table]:
    """The posts that have been given a value, and the values in that order."""
    rows = annotations.newest(annotations.behind(index.columns)[0], [POST, *index.columns])
    posts, codes = encode(whole(rows[POST]), "id")
    return posts, rows.select(index.columns).take(to_arrow(np.argsort(codes)))


def _worked_out(annotations: Annotations, index: Definition, file: IndexFile) -> Iterator[tuple[Ints, pa.Table]]:
    """The rows and values of each segment that has any."""
    nothing = annotations.state(index.columns, (-1, -1))
    if annotations.state(index.columns, file.sequence_range) == nothing:
        return
    for rows in file.rows_by_segment().values():
        sequences = file.values("sequence", rows)
        if annotations.state(index.columns, (int(sequences.min()), int(sequences.max()))) != nothing:
            yield rows, annotations.joined(indexed_posts(file, rows, annotations.behind(index.columns)), index.columns)


def _pairs(index: Definition, parts: Iterator[tuple[Ints, pa.Table]]) -> tuple[Keys, Ints, Ints]:
    """The keys of the values, and a code and a row for each use."""
    from tweetlake.index.key_functions import keys_of

    key_sets, all_codes, all_rows = [], [], []
    for rows, values in parts:
        if not len(known := values.drop_null()):
            continue
        rows, found = rows[np.flatnonzero(to_ints(values.column(0).is_valid()))], keys_of(index, known)
        if pa.types.is_list(found.type) or pa.types.is_large_list(found.type):
            rows, found = np.repeat(rows, to_ints(found.value_lengths(), 0)), found.flatten()
        keys, codes = encode(found, index.kind)
        key_sets.append(keys)
        all_codes.append(codes[codes >= 0])
        all_rows.append(rows[codes >= 0])
    keys, code_maps = unite(key_sets or [Keys.of()])
    return keys, join([new[codes] for new, codes in zip(code_maps, all_codes, strict=False)]), join(all_rows)
