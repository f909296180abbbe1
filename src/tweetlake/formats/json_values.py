"""Decoding JSON into typed structs, so that a field of the wrong type is dropped and the record is kept."""

import json
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache, partial
from types import NoneType, UnionType
from typing import Annotated, Any, Protocol, TypeVar, Union, get_args, get_origin

import msgspec

from tweetlake.formats.batch import Batch
from tweetlake.runtime.arrays import INT64_MAX

T = TypeVar("T")
Members = dict[str, msgspec.Raw]
Count = Annotated[int, msgspec.Meta(ge=0, le=INT64_MAX)]
# `float` is listed so that a rounded id arrives as one, and is not taken for a whole number.
Id = str | int | float | None

_MEMBERS = msgspec.json.Decoder(Members)
_SURROGATE = re.compile("[\ud800-\udfff]")
# mongoexport wraps long numbers and times in objects.
_MONGO_WRAPPERS = ("$numberLong", "$numberInt", "$date")
_ROUNDED = re.compile(r"[0-9]+[.,][0-9]+(?:[eE]\+?[0-9]+)?|[0-9]+[eE]\+[0-9]+")


class Shape(msgspec.Struct, gc=False):
    """Base of the structs that list the JSON fields that a decoder needs. Every field has a default."""


class JsonFormat(Protocol):
    """A module that reads one kind of JSON record."""

    def claims(self, members: Members) -> bool: ...
    def decode(self, record: bytes, members: Members, batch: Batch) -> None: ...


class UnreadableError(Exception):
    """The record is not a JSON object."""


class NotAPostError(Exception):
    """The record is valid JSON, but not a post."""


def members_of(record: bytes | msgspec.Raw) -> Members:
    """The members of an object, still undecoded."""
    try:
        return _MEMBERS.decode(record)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
        value = _parse_loosely(bytes(record))
    if not isinstance(value, dict):
        raise UnreadableError("not a JSON object")
    return _MEMBERS.decode(msgspec.json.encode(value))


def decode_as(kind: type[T], record: bytes | msgspec.Raw) -> T:
    """Decodes a struct or a list, leaving out the fields and items that do not fit."""
    try:
        result: T = decoder_for(kind).decode(record)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
        fitted = _fit(_parse_loosely(bytes(record)), kind)
        result = kind() if fitted is None else decoder_for(kind).decode(msgspec.json.encode(fitted))
    return result


def readable_part(kind: type[T], record: bytes) -> T:
    """As `decode_as`, for a part of a record that has been accepted. One that is nested too deeply has no fields."""
    try:
        return decode_as(kind, record)
    except UnreadableError:
        return kind()


def fitted_to(kind: type[T], value: Any) -> T:
    """A parsed object as a `StrictShape`, with null for each field and item that does not fit."""
    result: T = _fit_strictly(value, kind) or kind()
    return result


decoder_for: Callable[[Any], msgspec.json.Decoder[Any]] = cache(partial(msgspec.json.Decoder, strict=False))


def starts_with(value: msgspec.Raw | None, character: bytes) -> bool:
    return value is not None and bytes(memoryview(value)[:1]) == character


def parse(record: bytes) -> Any:
    """Parses a record into dicts and lists, for formats too varied for structs. Read the result with `dig`."""
    try:
        return msgspec.json.decode(record)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
        return _parse_loosely(record)


def dig(value: Any, *path: str | int) -> Any:
    """The value at a path, or None if the path leads nowhere."""
    for step in path:
        if type(value) is dict:
            value = value.get(step)
        elif type(value) is list and type(step) is int and step < len(value):
            value = value[step]
        else:
            return None
    return value


def objects_in(value: Any, inner: Callable[[dict[str, Any]], list[Any]]) -> Iterator[dict[str, Any]]:
    """Yields every object in `value`, in order, descending into lists and into what `inner` returns for each."""
    waiting = [value]
    while waiting:
        value = waiting.pop()
        if isinstance(value, list):
            waiting += reversed(value)
        elif isinstance(value, dict):
            yield value
            waiting += reversed(inner(value))


def well_formed(value: Any) -> Any:
    """Replaces lone surrogates with U+FFFD. A JSON escape can write them, but Arrow cannot store them."""
    return json.loads(_SURROGATE.sub("\ufffd", json.dumps(value, ensure_ascii=False, default=str)))


def text_at(value: Any, *path: str | int) -> str | None:
    return found if isinstance(found := dig(value, *path), str) and found else None


def count_at(value: Any, *path: str | int) -> int | None:
    return found if type(found := dig(value, *path)) is int and 0 <= found <= INT64_MAX else None


def flag_at(value: Any, *path: str | int) -> bool | None:
    return found if type(found := dig(value, *path)) is bool else None


def id_at(value: Any, *path: str | int) -> str | None:
    return id_text(found) if type(found := dig(value, *path)) in (str, int) else None


def list_at(value: Any, *path: str | int) -> list[Any]:
    return found if isinstance(found := dig(value, *path), list) else []


def dict_at(value: Any, *path: str | int) -> dict[str, Any]:
    return found if isinstance(found := dig(value, *path), dict) else {}


def id_text(value: Id) -> str | None:
    """An id as text, or None if it is missing or has been through a float."""
    if type(value) is str:
        return value if value.isdigit() or (value and not _ROUNDED.fullmatch(value)) else None
    return str(value) if isinstance(value, int) and value >= 0 else None


def _parse_loosely(record: bytes) -> Any:
    """Parses what strict JSON forbids but collectors wrote: invalid Unicode, bare control characters and NaN."""
    text = record.decode(errors="replace")
    try:
        value = json.loads(text, strict=False, parse_constant=lambda _: None, parse_int=_int_or_none)
        return well_formed(value)
    except RecursionError:
        raise UnreadableError("the record is nested too deeply") from None
    except json.JSONDecodeError as error:
        raise UnreadableError(f"not valid JSON: {error.msg.removesuffix(' at')} at character {error.pos}") from None


def _int_or_none(digits: str) -> int | None:
    return int(digits) if len(digits) < 100 else None


def _fit(value: Any, kind: Any) -> Any:
    """Drops the fields and items of a value that do not fit the type. Returns None if nothing fits."""
    if kind is msgspec.Raw:
        return value
    if isinstance(value, dict) and len(value) == 1 and next(iter(value)) in _MONGO_WRAPPERS:
        return _fit(next(iter(value.values())), kind)
    options = [option for option in get_args(kind) if option is not NoneType]
    if get_origin(kind) in (Union, UnionType) and len(options) == 1:
        return _fit(value, options[0])
    if get_origin(kind) is list:
        items = (_fit(item, options[0]) for item in (value if isinstance(value, list) else ()))
        return [item for item in items if item is not None]
    if isinstance(kind, type) and issubclass(kind, msgspec.Struct):
        if not isinstance(value, dict):
            return None
        fields = ((name, _fit(value[name], inner)) for name, inner in _fields_of(kind).items() if name in value)
        return {name: item for name, item in fields if item is not None}
    try:
        decoder_for(kind).decode(msgspec.json.encode(value))
    except msgspec.DecodeError:
        return None
    return value


def _fit_strictly(value: Any, kind: Any) -> Any:
    with suppress(msgspec.ValidationError):
        return msgspec.convert(value, kind)
    kind = get_args(kind)[0] if get_origin(kind) in (Union, UnionType) else kind
    if get_origin(kind) is list and isinstance(value, list):
        return [_fit_strictly(item, get_args(kind)[0]) for item in value]
    if isinstance(kind, type) and issubclass(kind, msgspec.Struct) and isinstance(value, dict):
        return kind(*(_fit_strictly(value.get(name), inner) for name, inner in _fields_of(kind).items()))
    return None


@cache
def _fields_of(kind: Any) -> dict[str, Any]:
    return {field.encode_name: field.type for field in msgspec.structs.fields(kind)}
