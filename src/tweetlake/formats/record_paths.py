"""The values at a path, such as `raw.user.time_zone`, in posts' source records."""

from collections.abc import Sequence
from functools import cache
from typing import Any

import msgspec

from tweetlake.formats.json_values import Shape, UnreadableError, parse, well_formed
from tweetlake.formats.record_fields import is_table_context, table_row


def values_at(path: str, records: Sequence[bytes], contexts: Sequence[bytes | None]) -> list[list[Any]]:
    """Returns the values at `path` in each record. A number picks one item of a list; other steps visit all."""
    root, *steps = path.split(".")
    decode = _decoder(tuple(steps)).decode
    found: list[list[Any]] = []
    for raw, context in zip(records, contexts, strict=True):
        record = raw if root == "raw" else context
        if root == "raw" and context and is_table_context(context):
            row, name = table_row(raw, context), ".".join(steps)
            found.append(_walk(row[name] or None, ()) if name in row else _walk(row, steps))
            continue
        try:
            value = decode(record or b"null")
        except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
            try:
                value = well_formed(parse(record or b"null"))
            except UnreadableError:
                value = None
        found.append(_walk(value, steps))
    return found


def as_text(value: Any) -> str:
    return value.decode(errors="replace") if isinstance(value, bytes) else msgspec.json.encode(value).decode()


@cache
def _decoder(steps: tuple[str, ...]) -> msgspec.json.Decoder[Any]:
    """Builds a decoder that skips everything off the path, which is several times quicker than decoding it all."""
    kind: Any = Any
    for step in reversed(steps):
        holder: Any = msgspec.defstruct("Step", [("value", kind, None)], bases=(Shape,), rename={"value": step})
        kind = Any if step.isdecimal() else holder | list[holder] | None
    return msgspec.json.Decoder(kind)


def _walk(value: Any, steps: Sequence[str]) -> list[Any]:
    for done, step in enumerate(steps):
        if isinstance(value, Shape):
            value = value.value  # type: ignore[attr-defined]
        elif type(value) is dict:
            value = value.get(step)
        elif type(value) is not list:
            return []
        elif step.isdecimal():
            value = value[int(step)] if int(step) < len(value) else None
        else:
            return [found for item in value if type(item) is not list for found in _walk(item, steps[done:])]
    if type(value) is list:
        return [item for item in value if item is not None]
    return [] if value is None else [value]
