"""What follows an operator's colon: lists, ranges, prefixes and regular expressions, as pickers of keys."""

import math
import re
from collections.abc import Callable
from datetime import UTC, tzinfo

import numpy as np
import pyarrow as pa

from tweetlake.errors import QueryError
from tweetlake.index.definitions import KeyKind
from tweetlake.index.keys import Key, Keys, as_id
from tweetlake.index.reading import Codes
from tweetlake.query.matchers import Picker
from tweetlake.query.syntax import is_quoted, split_list, unquote
from tweetlake.query.zones import time_span
from tweetlake.runtime.arrays import INT64_MAX, join, to_mask, unique
from tweetlake.text.fold import fold


def picker_for(value: str, kind: KeyKind, sigils: str = "", zone: tzinfo = UTC) -> Picker:
    if kind == "time":
        return any_of([_during(unquote(item), zone) for item in items_of(value)])
    if is_regex(value):
        return by_regex(value[1:-1], ignore_case=kind == "folded")
    return any_of([_item(item.lstrip(sigils), kind) for item in items_of(value)])


def items_of(value: str) -> list[str]:
    if not (items := split_list(value)):
        raise QueryError("needs a value right after it, with no space between")
    return items


def is_regex(value: str) -> bool:
    return len(value) > 1 and value[0] == value[-1] == "/"


def exactly(key: Key) -> Picker:
    return lambda keys: keys.exactly(key)


def among(wanted: Keys) -> Picker:
    return lambda keys: (codes := keys.find(wanted))[codes >= 0]


def between(low: Key | None, high: Key | None) -> Picker:
    return lambda keys: keys.between(low, high)


def starting_with(prefix: str) -> Picker:
    return lambda keys: keys.starting_with(prefix)


def where(test: Callable[[pa.Array], pa.Array]) -> Picker:
    """Picks the keys that pass a test, which gets them all as text."""
    return lambda keys: np.flatnonzero(to_mask(test(keys.as_text())))


def any_of(pickers: list[Picker]) -> Picker:
    def pick(keys: Keys) -> Codes:
        found = [codes for picker in pickers if len(codes := picker(keys))]
        if len(found) == 1:
            return found[0]
        return unique(
            join([np.arange(codes.start, codes.stop) if isinstance(codes, range) else codes for codes in found])
        )

    return pickers[0] if len(pickers) == 1 else pick


def by_regex(pattern: str, ignore_case: bool) -> Picker:
    import pyarrow.compute as pc

    # Arrow's engine, RE2, takes linear time whatever the pattern.
    def test(texts: pa.Array) -> pa.Array:
        return pc.match_substring_regex(texts, pattern, ignore_case=ignore_case)

    try:
        test(pa.array([""]))
    except pa.ArrowInvalid as error:
        raise QueryError(f"has a regular expression that cannot be used ({error})") from None
    return where(test)


def number(text: str) -> int | float:
    if re.fullmatch(r"-?[0-9]{1,19}", text) and abs(int(text)) <= INT64_MAX:
        return int(text)
    try:
        if math.isfinite(value := float(text)):
            return value
    except ValueError:
        pass
    raise QueryError(f"needs a number, and '{text}' is not one")


def _item(item: str, kind: KeyKind) -> Picker:
    if is_quoted(item):
        return exactly(_key(unquote(item), kind))
    if not item or item == "..":
        raise QueryError("needs a value right after it, with no space between")
    if ".." in item:
        low, high = (_key(end, kind) if end else None for end in item.split("..", 1))
        if kind == "id" and (isinstance(low, str) or isinstance(high, str)):
            raise QueryError("needs whole numbers at the ends of a range")
        if low is not None and high is not None and low > high:  # type: ignore[operator]
            raise QueryError("has a range that ends before it starts")
        return between(low, high)
    if item.endswith("*") and kind in ("text", "folded"):
        return starting_with(str(_key(item[:-1], kind)))
    return exactly(_key(item, kind))


def _during(item: str, zone: tzinfo) -> Picker:
    start, dots, end = item.partition("..")
    end = end if dots else start
    return between(time_span(start, zone)[0] if start else None, time_span(end, zone)[1] if end else None)


def _key(text: str, kind: KeyKind) -> Key:
    if kind == "number":
        return number(text)
    if kind == "id":
        return as_id(text)
    return fold(text) if kind == "folded" else text
