"""Reading the definition of a user index from TOML, and inferring its types from the lake's posts."""

import re
import tomllib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import msgspec
import pyarrow as pa

from tweetlake.errors import UsageError, check_choice, suggest
from tweetlake.index.definitions import FOLDED_COLUMNS, KeyKind
from tweetlake.index.user_index import KEY, UserIndex
from tweetlake.index.user_values import as_number, at_paths, call_indexer, indexer, is_list
from tweetlake.model.post import SHOWN, SOURCE_RECORD
from tweetlake.query.plan import is_operator
from tweetlake.query.snapshot import Snapshot
from tweetlake.sources.user_text import read_text
from tweetlake.store.segments import row_groups

_MAX_VALUES = 32
# How many posts with a value decide a path's type.
_SAMPLE = 1000


class _Written(msgspec.Struct):
    name: str
    key: str | list[str] = []
    function: str | None = None
    columns: list[str] = []
    order: str = "created_at"
    fields: list[str] = []
    types: dict[str, Any] = {}


def read_definition(given: Path | Mapping[str, Any], snapshot: Snapshot) -> UserIndex:
    try:
        content = dict(given) if isinstance(given, Mapping) else tomllib.loads(read_text(given))
        for setting in content:
            check_choice("setting", setting, _Written.__struct_fields__)
        return _resolved(msgspec.convert(content, _Written), snapshot)
    except (tomllib.TOMLDecodeError, msgspec.ValidationError, UsageError) as error:
        where = "The definition" if isinstance(given, Mapping) else f"The definition in {given}"
        raise UsageError(
            f"{where} cannot be used. {str(error).replace('$.', '').rstrip('.')}.".replace("?.", "?")
        ) from None


def _resolved(written: _Written, snapshot: Snapshot) -> UserIndex:
    _check_name(written.name, snapshot)
    columns = (annotations := snapshot.indexes.annotations()).schema_of([*SHOWN, *annotations.columns])
    key = [written.key] if isinstance(written.key, str) else written.key
    if bool(key) == bool(written.function):
        raise UsageError("It needs either `key` or `function`.")
    if written.columns and not written.function:
        raise UsageError("`columns` are what a `function` is given. For what entries carry, use `fields`.")
    if written.function:
        key = written.columns or list(getattr(indexer(written.function), "columns", SHOWN))
        for name in key:
            check_choice("column", name, [*SHOWN, *SOURCE_RECORD])
    order = written.order.removeprefix("-")
    fields = [name for name in dict.fromkeys(written.fields) if name != "id"]
    typed = list(dict.fromkeys([*([] if written.function else key), order, *fields]))
    if len(typed) > _MAX_VALUES:
        raise UsageError(f"It names more than the limit of {_MAX_VALUES} values.")
    for name in typed:
        _check_value(name, columns)
    if order in columns.names and is_list(columns.field(order).type):
        raise UsageError(f"Entries cannot be sorted by '{order}', which is a list.")
    for name, kind in written.types.items():
        check_choice("typed value", name, [KEY, *(name for name in typed if "." in name)])
        check_choice("type", str(kind), ("text", "folded", "id", "number", "time"))

    types: dict[str, KeyKind] = dict(written.types)
    if KEY in types and len(key) == 1 and "." in key[0]:
        types.setdefault(key[0], types[KEY])
    for name in typed:
        types[name] = types.get(name) or (
            _path_kind(name, snapshot) if "." in name else _column_kind(columns.field(name))
        )
    if written.function:
        types[KEY] = types.get(KEY) or _function_kind(written.function, key, snapshot)
    elif len(key) > 1:
        types[KEY] = "folded" if types.get(KEY) == "folded" else "text"
    elif (types.setdefault(KEY, types[key[0]]) == "time") != (types[key[0]] == "time"):
        raise UsageError(f"The key '{key[0]}' cannot have the type {types[KEY]}.")
    # Fields come back as they were written.
    types |= {name: "text" for name in fields if name in FOLDED_COLUMNS and name not in key}
    return UserIndex(written.name, key, written.function, order, order != written.order, fields, types)


def _check_name(name: str, snapshot: Snapshot) -> None:
    if not re.fullmatch(r"[a-z][a-z0-9_]{0,39}", name):
        raise UsageError("A name has up to 40 small letters, digits and underscores, and starts with a letter.")
    if is_operator(name) or name in snapshot.manifest.user_columns():
        raise UsageError(f"Queries already use the name '{name}'. Choose another.")


def _check_value(name: str, columns: pa.Schema) -> None:
    root, *steps = name.split(".")
    if name not in columns.names and not (root in SOURCE_RECORD and steps and all(steps) and len(steps) < _MAX_VALUES):
        raise UsageError(f"'{name}' is neither a column nor a path such as raw.user.time_zone. {suggest(name, SHOWN)}")


def _column_kind(column: pa.Field) -> KeyKind:
    if column.name in FOLDED_COLUMNS:
        return "folded"
    return "id" if re.search(r"(^|_)ids?$", column.name) else _kind_of(column.type)


def _kind_of(kind: pa.DataType) -> KeyKind:
    if is_list(kind):
        return _kind_of(kind.value_type)
    if pa.types.is_timestamp(kind):
        return "time"
    return "number" if pa.types.is_integer(kind) or pa.types.is_floating(kind) else "text"


def _path_kind(path: str, snapshot: Snapshot) -> KeyKind:
    sample: list[Any] = []
    for batches, posts in enumerate(_batches(snapshot, SOURCE_RECORD)):
        sample += [value for values in at_paths([path], posts)[path] for value in values]
        if len(sample) >= _SAMPLE or (sample and batches > 20):
            break
    if not sample:
        raise UsageError(
            f"No post has a value at '{path}'. Mend the path, or for posts still to come state its type, "
            f'as in types = {{ "{path}" = "text" }}.'
        )
    if all(type(value) is str and value.isdecimal() for value in sample):
        return "id"
    return "number" if all(as_number(value) is not None for value in sample) else "text"


def _function_kind(function: str, columns: list[str], snapshot: Snapshot) -> KeyKind:
    for posts in _batches(snapshot, columns):
        keys = call_indexer(function, posts)
        if (keys.flatten() if is_list(keys.type) else keys).type != pa.null():
            return _kind_of(keys.type)
    return "text"


def _batches(snapshot: Snapshot, columns: list[str]) -> Iterator[pa.Table]:
    for name in snapshot.manifest.segments:
        yield from (group.read(columns) for group in row_groups(snapshot.folder, name))
