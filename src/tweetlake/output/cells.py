"""Arrow values as the plain values that text formats show."""

import json
import math
import re
from datetime import UTC, date, datetime, time
from typing import Any

import pyarrow as pa

# C0 and C1 controls, and the overrides that reorder what a terminal shows.
_CONTROLS = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069]")
_NAMED = {"\n": "\\n", "\t": "\\t", "\r": "\\r"}


def plain_values(column: pa.Array) -> list[Any]:
    """Converts a column to values that JSON can hold: times as ISO 8601 in UTC, and source records as text."""
    kind = column.type
    if pa.types.is_timestamp(kind):
        texts: list[Any] = iso_times(column).to_pylist()
        return texts
    values: list[Any] = column.to_pylist()
    if pa.types.is_integer(kind) or kind in (pa.string(), pa.bool_()) or is_text_list(kind):
        return values
    return [None if value is None else _plain(value) for value in values]


def json_texts(column: pa.Array) -> pa.Array:
    """Each value as JSON. A null stays a null."""
    import msgspec
    import pyarrow.compute as pc

    if not (values := plain_values(column.drop_null())):
        return pa.nulls(len(column), pa.string())
    lines = msgspec.json.Encoder().encode_lines(values)
    texts = pc.split_pattern(pa.array([lines[:-1]], pa.string()), "\n").values
    return pc.replace_with_mask(pa.nulls(len(column), pa.string()), column.is_valid(), texts)


def is_text_list(kind: pa.DataType) -> bool:
    return bool(pa.types.is_list(kind) and kind.value_type == pa.string())


def iso_times(column: pa.Array) -> pa.Array:
    """Formats times as ISO 8601, with a fraction of a second only where there is one."""
    import pyarrow.compute as pc

    texts = column.cast(pa.timestamp("us"), safe=False).cast(pa.string())
    texts = pc.replace_substring(pc.replace_substring(texts, " ", "T"), ".000000", "")
    return pc.binary_join_element_wise(texts, "Z", "")


def _plain(value: Any) -> Any:
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if isinstance(value, datetime):
        return (value.astimezone(UTC) if value.tzinfo else value).replace(tzinfo=None).isoformat() + "Z"
    if isinstance(value, date | time):
        return value.isoformat()
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    if hasattr(value, "as_integer_ratio") and not isinstance(value, int):
        # DuckDB gives the sum of whole numbers as a decimal.
        return int(value) if value == int(value) else float(value)
    return value if value is None or isinstance(value, str | int) else str(value)


def as_text(value: Any) -> str:
    """A plain value as one cell. Lists are JSON, which keeps their items apart whatever they hold."""
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, separators=(",", ":"))


def harmless(text: str, keep: str = "") -> str:
    """Spells out control characters, except those to `keep`, so that the text cannot act on a terminal."""

    def spell(match: re.Match[str]) -> str:
        return match[0] if match[0] in keep else _NAMED.get(match[0]) or f"\\u{ord(match[0]):04x}"

    return _CONTROLS.sub(spell, text)
