"""Reading the entries of a user index, and listing such indexes. No segment is opened."""

from collections.abc import Iterator, Sequence
from datetime import tzinfo
from itertools import pairwise

import numpy as np
import pyarrow as pa

from tweetlake.analysis.keyed import values_of
from tweetlake.errors import QueryError, UsageError, check_choice
from tweetlake.index.definitions import BUILT_IN, FOLDED_COLUMNS, Definition
from tweetlake.index.encoding import encode, unite
from tweetlake.index.keys import Keys
from tweetlake.index.reading import Codes, IndexFile
from tweetlake.index.sets import user_set
from tweetlake.index.sidecars import size_of
from tweetlake.index.user_index import KEY, UserIndex
from tweetlake.model.post import FULL_SCHEMA
from tweetlake.query.matchers import HasKey, Picker
from tweetlake.query.selected import Selected
from tweetlake.query.snapshot import Snapshot
from tweetlake.query.values import picker_for
from tweetlake.runtime.arrays import NO_INTS, Ints, join, offsets_of, run_starts, tally, to_arrow

_BATCH_ENTRIES = 1 << 18
_TEXTS = pa.list_(pa.string())
_LISTED = pa.schema(
    {
        "name": pa.string(),
        "key": _TEXTS,
        "function": pa.string(),
        "type": pa.string(),
        "order": pa.string(),
        "fields": _TEXTS,
        "bytes": pa.int64(),
    }
)
# The rows of some entries in each file.
_Found = list[tuple[IndexFile, Ints]]


def user_indexes(snapshot: Snapshot) -> pa.Table:
    indexes = [UserIndex.stored(content) for _, content in sorted(snapshot.manifest.indexes.items())]
    rows = [
        index._asdict()
        | {"type": index.types[KEY], "order": f"-{index.order}" if index.descending else index.order}
        | {"bytes": size_of(snapshot.folder, user_set(index))}
        for index in indexes
    ]
    return pa.Table.from_pylist(rows, _LISTED)


def scan(selected: Selected, name: str, key: str | None, where: Sequence[str], zone: tzinfo) -> pa.RecordBatchReader:
    """The entries of a user index, as `key, id` and the fields.

    They are sorted by key, then in the index's order with unknown values last, then by id.
    """
    snapshot = selected.snapshot
    check_choice("index of your own", name, snapshot.manifest.indexes)
    user_index = UserIndex.stored(snapshot.manifest.indexes[name])
    keyed, *of_entries = snapshot.indexes.at(selected.as_of).of_user(name).definitions
    indexes = {"id": BUILT_IN["id"]} | {index.columns[0]: index for index in of_entries}
    for field, equals, value in (condition.partition("=") for condition in where):
        if not equals:
            raise UsageError("--where takes a field and its values, as in --where followers=1000..")
        check_choice("field", field, indexes)
        selected = selected.narrowed(HasKey(indexes[field].name, _picker(indexes[field], value, zone)))
    pick = _picker(keyed, key, zone) if key is not None else lambda keys: range(len(keys))

    by_file = list(selected.by_file())
    picked = [_listed(pick(file[keyed.name].keys)) for file, _ in by_file]
    subsets = [file[keyed.name].keys.subset(codes) for (file, _), codes in zip(by_file, picked, strict=True)]
    keys, code_maps = unite(subsets or [Keys.of()])
    counts = np.zeros(len(keys), np.int64)
    for (file, _), codes, code_map in zip(by_file, picked, code_maps, strict=False):
        counts[code_map] += file[keyed.name].counts.take(codes)

    def entries_of(low: int, high: int) -> pa.RecordBatch:
        found: _Found = []
        key_codes = []
        for (file, rows), codes, code_map in zip(by_file, picked, code_maps, strict=False):
            wanted = slice(*code_map.searchsorted([low, high]))
            places, entries = file[keyed.name].pairs(codes[wanted])
            kept = rows.contains(entries)
            found.append((file, entries[kept]))
            key_codes.append(code_map[wanted][places[kept]])
        ranks = _codes(found, indexes[user_index.order])[1]
        ranks = -ranks if user_index.descending else np.where(ranks < 0, len(ranks), ranks)
        order = to_arrow(np.lexsort((_codes(found, indexes["id"])[1], ranks, join(key_codes))))
        columns = {KEY: values_of(keyed.kind, keys, join(key_codes))}
        columns |= {field: _values(found, indexes[field]) for field in ["id", *user_index.fields]}
        return pa.RecordBatch.from_pydict(columns).take(order)

    cuts = [*np.flatnonzero(run_starts(offsets_of(counts)[:-1] // _BATCH_ENTRIES)).tolist(), len(keys)]
    schema = entries_of(0, 0).schema

    def batches() -> Iterator[pa.RecordBatch]:
        yield from (entries_of(low, high).cast(schema) for low, high in pairwise(cuts))

    return pa.RecordBatchReader.from_batches(schema, batches())


def _picker(index: Definition, value: str, zone: tzinfo) -> Picker:
    ignores_case = index.kind == "text" and index.columns[0] in FOLDED_COLUMNS
    try:
        pick = picker_for(value, "folded" if ignores_case else index.kind, zone=zone)
    except QueryError as error:
        raise UsageError(f"'{index.columns[0]}={value[:80]}' {error}.") from None

    def whatever_the_case(keys: Keys) -> Codes:
        folded, codes = encode(keys.texts, "folded")
        return np.flatnonzero(np.isin(codes, _listed(pick(folded))))

    return whatever_the_case if ignores_case else pick


def _listed(codes: Codes) -> Ints:
    return np.arange(codes.start, codes.stop) if isinstance(codes, range) else codes


def _codes(found: _Found, index: Definition) -> tuple[Keys, Ints, Ints]:
    """The distinct values of the entries, each entry's code or -1, and for lists all codes and each list's length."""
    subsets, all_codes, lengths = [], [], []
    for file, rows in found:
        stored = file[index.name]
        codes = stored.codes_of(rows)[1] if stored.is_list else stored.code_of(rows)
        used = tally(codes[codes >= 0], len(stored.keys))[0]
        subsets.append(stored.keys.subset(used))
        all_codes.append(np.where(codes < 0, -1, used.searchsorted(codes)))
        lengths.append(stored.lengths(rows) if stored.is_list else NO_INTS)
    keys, code_maps = unite(subsets or [Keys.of()])
    moved = [np.append(code_map, -1)[codes] for codes, code_map in zip(all_codes, code_maps, strict=False)]
    return keys, join(moved), join(lengths)


def _values(found: _Found, index: Definition) -> pa.Array:
    keys, codes, lengths = _codes(found, index)
    values = values_of(index.kind, keys, np.arange(len(keys))).take(pa.array(codes, mask=codes < 0))
    name = index.columns[0]
    if name in FULL_SCHEMA.names and pa.types.is_list(FULL_SCHEMA.field(name).type):
        return pa.ListArray.from_arrays(offsets_of(lengths), values)
    return values
