"""Which column of a table holds which value of a post."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cache, lru_cache
from typing import Any, NamedTuple

import msgspec

from tweetlake.errors import SourceError, suggest
from tweetlake.formats.tables.layouts import EXPORT_SIGNS, OTHER, Layout, layout_of, plain_name, ranked_names
from tweetlake.model.post import DECODED, FULL_SCHEMA

Choices = tuple[tuple[str, str], ...]
JSON_STYLE = "json"
# The columns of a post that `--column` can map to a table's columns.
CHOOSABLE = [name for name in DECODED.names if name not in ("raw", "context", "local_id", "alias", "event_at")]


class Columns(NamedTuple):
    layout: Layout
    header: tuple[str, ...]
    # The place of each value's column.
    places: dict[str, int]
    choices: Choices = ()

    @property
    def has_export_names(self) -> bool:
        """Whether every column has a name that tweetlake's exports use."""
        return set(self.header) <= set(FULL_SCHEMA.names)

    @property
    def is_partial_export(self) -> bool:
        return self.layout is OTHER and self.has_export_names and not EXPORT_SIGNS.isdisjoint(self.header)

    def __str__(self) -> str:
        used = ", ".join(
            value if self.header[place] == value else f"{self.header[place]} → {value}"
            for value, place in sorted(self.places.items(), key=lambda item: item[1])
        )
        left = [name for place, name in enumerate(self.header) if name and place not in self.places.values()]
        return used + (f"; only in raw: {', '.join(left)}" if left else "")


def row_context(header: Sequence[str], dialect: dict[str, Any] | None, choices: Choices) -> bytes | None:
    """What is stored with a row so that it can be read again. A row kept as JSON needs it only for `--column`."""
    if not (dialect or choices):
        return None
    chosen = {"choices": dict(choices)} if choices else {}
    return msgspec.json.encode({"columns": header, **(dialect or {"style": JSON_STYLE}), **chosen})


def known_names(header: Sequence[object], choices: Choices) -> int:
    """How many different cells of a row are names of columns. The header is the row with the most."""
    names = {plain_name(cell) for cell in header if isinstance(cell, str) and len(cell) < 100}
    return len(names & _usual_names()) + 2 * len(names & {plain_name(name) for _, name in choices if name})


@cache
def _usual_names() -> set[str]:
    return {plain_name(name) for ranks in ranked_names(OTHER).values() for rank in ranks for name in rank}


@lru_cache(maxsize=1024)
def match_columns(header: tuple[str, ...], choices: Choices = ()) -> Columns:
    by_name: dict[str, list[int]] = defaultdict(list)
    for place, name in enumerate(header):
        by_name[plain_name(name)].append(place)
    layout = layout_of(set(by_name))
    places = {value: _chosen(header, by_name, value, name) for value, name in choices if name}
    settled = {value for value, _ in choices}
    # `user_name` is the handle only if no surer column is. So values choose in order, and each column is used once.
    for value, ranks in ranked_names(layout).items():
        for rank in () if value in settled else ranks:
            found = sorted({place for name in rank for place in by_name.get(plain_name(name), ())} - {*places.values()})
            if len(found) > 1:
                found = _spelled_so(header, found, rank) or found
            if len(found) > 1:
                listed = " and ".join(f"'{header[place]}' (column {place + 1})" for place in found)
                raise SourceError(
                    f"has several columns that could be the {value}: {listed}. "
                    f"Choose one by name or number, as in --column {value}={found[-1] + 1}"
                )
            if found:
                places[value] = found[0]
                break
    if layout is OTHER and "created_at" in places and plain_name(header[places["created_at"]]) == "date":
        places.update(("clock", place) for place in by_name.get("time", ()))
    columns = Columns(layout, header, places, choices)
    if columns.has_export_names:
        taken = {*places, *settled, *(header[place] for place in places.values())}
        places.update((name, place) for place, name in enumerate(header) if name in {*DECODED.names} - taken)
    return columns


def _spelled_so(header: tuple[str, ...], places: list[int], names: list[str]) -> list[int]:
    """Narrows matching columns by exact spelling, to tell `username` from `user_name`."""
    if len({plain_name(header[place]) for place in places}) > 1:
        return []
    return [place for place in places if header[place].strip().lower() in names]


def _chosen(header: tuple[str, ...], by_name: dict[str, list[int]], value: str, name: str) -> int:
    found = [place for place, cell in enumerate(header) if cell == name] or by_name.get(plain_name(name), [])
    if not found and name.isdecimal() and 1 <= int(name) <= len(header):
        return int(name) - 1
    if not found:
        raise SourceError(f"has no column '{name}'. {suggest(name, header)}".removesuffix("."))
    if len(found) > 1:
        raise SourceError(
            f"has several columns named '{name}'. Choose by number, as in --column {value}={found[-1] + 1}"
        )
    return found[0]
