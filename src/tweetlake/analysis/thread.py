"""The posts of a conversation, found through replies and conversation ids, and the order in which they read."""

import heapq
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import pyarrow as pa

from tweetlake.analysis.search import search
from tweetlake.formats import mastodon
from tweetlake.index.encoding import encode
from tweetlake.query.fetch import scan
from tweetlake.query.matchers import AnyOf, HasKey, Matcher
from tweetlake.query.selected import Selected
from tweetlake.query.syntax import parse
from tweetlake.query.values import among

Row = dict[str, Any]
_INDEXES = ("id", "post_key", "alias", "reply_to_id", "conversation_id")
_COLUMNS = (*_INDEXES, "first_id", "platform", "created_at")


class Thread(NamedTuple):
    posts: Selected
    # The places of the posts in reading order, when they are sorted as `oldest`.
    order: pa.Array


def thread(posts: Selected, post_id: str) -> Thread:
    """Selects the conversation that a post is in. Replies to a post that the lake lacks still belong together."""
    captures = Selected.every_row(posts.snapshot, posts.as_of)
    known: set[str] = set()
    # For each id of a post that has several: the key that they share.
    keys: dict[str, str] = {}
    fresh = {post_id, mastodon.local_name(post_id)}
    while fresh:
        known |= fresh
        found = set()
        for row in _rows(captures.narrowed(_having(fresh, ("id", "post_key"))), ("id", "post_key", "load")):
            if row["post_key"] and (posts.as_of is None or row["load"] <= posts.as_of):
                keys[row["id"]] = row["post_key"]
                found |= {row["id"], row["post_key"]}
        for row in _rows(posts.narrowed(_having(fresh, _INDEXES)), _COLUMNS):
            if not fresh.isdisjoint(ties := _ties(row)):
                found |= ties
        fresh = found - known
    # A status's number finds a tweet with the same number too, but does not tie it.
    members = [row for row in _rows(posts.narrowed(_having(known, _INDEXES)), _COLUMNS) if known & _ties(row)]
    selected = posts.narrowed(_having({row["id"] for row in members}, ("id",)))
    rows = search(selected, parse(""), "oldest", None, _COLUMNS).read_all().to_pylist()
    return Thread(selected, pa.array(_reading_order(rows, keys), pa.int64()))


def _rows(selected: Selected, columns: Sequence[str]) -> list[Row]:
    return [row for table in scan(selected, columns) for row in table.to_pylist()]


def _having(names: Iterable[str], indexes: Sequence[str]) -> Matcher:
    """Matches the rows that have one of the names. `reply_to_id` may hold a status's alias as a bare number."""
    spellings = {spelling for name in names for spelling in (name, name.removeprefix(mastodon.local_name("")))}
    keys, _ = encode(pa.array(list(spellings), pa.string()), "id")
    return AnyOf([HasKey(index, among(keys)) for index in indexes])


def _names(row: Row) -> set[str]:
    return {name for column in ("id", "post_key", "first_id", "alias") if (name := row[column])}


def _parent_names(row: Row) -> list[str]:
    parent = row["reply_to_id"]
    if parent and row["platform"] == mastodon.NAME:
        return mastodon.names_of_parent(parent)
    return [parent] if parent else []


def _ties(row: Row) -> set[str]:
    return {*_names(row), *_parent_names(row), *filter(None, [row["conversation_id"]])}


def _reading_order(rows: list[Row], keys: dict[str, str]) -> list[int]:
    """The oldest first, but no reply before its parent. Among posts of one time, the smaller id comes first."""
    places = {name: place for place, row in enumerate(rows) for name in _names(row)}
    ranked = sorted(range(len(rows)), key=lambda place: _age(rows[place]))
    ready: list[int] = []
    replies: dict[int, list[int]] = defaultdict(list)
    for rank, place in enumerate(ranked):
        names = (keys.get(name, name) for name in _parent_names(rows[place]))
        parent = next((places[name] for name in names if name in places), None)
        (ready if parent is None else replies[parent]).append(rank)
    order = []
    while ready:
        order.append(place := ranked[heapq.heappop(ready)])
        for rank in replies.pop(place, ()):
            heapq.heappush(ready, rank)
    # Damaged records may reply to each other in a circle.
    return order + [ranked[rank] for rank in sorted(rank for waiting in replies.values() for rank in waiting)]


def _age(row: Row) -> tuple[float, int, str]:
    return row["created_at"].timestamp() if row["created_at"] else float("inf"), len(row["id"]), row["id"]
