"""Bluesky: events from Jetstream and Tap, and the post views of feeds, threads and searches."""

import re
from collections.abc import Iterator
from typing import Any

import msgspec
import pyarrow as pa
import pyarrow.compute as pc

from tweetlake.formats.batch import Batch
from tweetlake.formats.bluesky_rules import PLATFORM, POST, REPOST, event_time, posts_of_events, posts_of_views
from tweetlake.formats.bluesky_shape import Event, View
from tweetlake.formats.extraction.values import Values
from tweetlake.formats.json_values import (
    Members,
    NotAPostError,
    count_at,
    dig,
    fitted_to,
    flag_at,
    objects_in,
    parse,
    starts_with,
    text_at,
)
from tweetlake.formats.shaped_posts import ColumnRules, Shaped
from tweetlake.model.notices import ACCOUNT, ACCOUNT_ACTIVE, ACCOUNT_DELETED, DELETE
from tweetlake.model.post import FROM_API
from tweetlake.runtime.arrays import Ints, Mask, to_mask

NAME = PLATFORM
RULES, _VIEW_RULES = ColumnRules(Event, posts_of_events), ColumnRules(View, posts_of_views)
_OF_POSTS = re.compile(rb'"collection":\s*"app\.bsky\.feed\.(?:re)?post"')
_LISTS = ("feed", "posts", "thread", "replies", "parent")


def claims(members: Members) -> bool:
    names = members.keys()
    if (
        names >= {"did", "kind"}
        or names >= {"uri", "record"}
        or names >= {"uri", "value"}
        or names >= {"type", "record"}
        or (names >= {"type", "identity"} and "text" not in names)
    ):
        return True
    return "text" not in names and any(
        starts_with(members.get(name), b"{" if name in ("post", "thread") else b"[")
        for name in ("post", "thread", "feed", "posts")
    )


def decode(record: bytes, members: Members, batch: Batch) -> None:
    value = parse(record)
    if "kind" in members or "type" in members:
        _add_event(value, record, batch)
        return
    items = list(_items_in(value))
    if not items:
        raise NotAPostError("not a post: a response that holds no Bluesky posts")
    for item in items:
        view = dig(item, "post") or item
        if not isinstance(view, dict):
            view = {}
        is_repost = text_at(item, "reason", "$type") == "app.bsky.feed.defs#reasonRepost"
        parts = {"record": dig(view, "record") or dig(view, "value"), "reason": item["reason"] if is_repost else None}
        shown = fitted_to(View, view | parts)
        # The parent and replies in a thread are separate posts, so they are left out of this one's record.
        without_thread = {name: value for name, value in item.items() if name not in _LISTS}
        shaped = Shaped(shown, record if len(items) == 1 else msgspec.json.encode(without_thread))
        batch.add_shaped(_VIEW_RULES, shaped, NAME, FROM_API, shown.indexed_at, not (shown.uri or is_repost))


def may_be_in(data: bytes) -> bool:
    return b'"time_us"' in data


def is_about_post(members: Members) -> bool:
    return "time_us" in members and bool(_OF_POSTS.search(bytes(members.get("commit", b""))))


def read_clear_events(data: bytes, starts: Ints, stops: Ints, batch: Batch) -> Values:
    """The fast path: takes Jetstream's events that clearly carry a post. The others come back as null."""
    return batch.posts_by(RULES).read(data, starts, stops, _is_clear)


def _is_clear(events: Values) -> Mask:
    commits = events["commit"]
    is_post = pc.is_in(commits["collection"].texts(), pa.array([POST, REPOST]))
    is_written = pc.is_in(commits["operation"].texts(), pa.array(["create", "update"]))
    is_named = events["did"].filled & events["kind"].present & commits["rkey"].filled
    return is_named & to_mask(pc.and_(is_post, is_written)) & ~(events["account"] | events["identity"]).present


def _items_in(response: Any) -> Iterator[dict[str, Any]]:
    for value in objects_in(response, lambda value: [value.get(name) for name in reversed(_LISTS)]):
        if f"/{POST}/" in (text_at(value, "post", "uri") or text_at(value, "uri") or "") and (
            dig(value, "post", "record") or dig(value, "record") or dig(value, "value")
        ):
            yield value


def _add_event(event: Any, record: bytes, batch: Batch) -> None:
    commit = dig(event, "commit") or dig(event, "record")
    # Jetstream gives an account's state in `account`, and Tap in `identity`.
    account = dig(event, "account") or dig(event, "identity")
    did = text_at(event, "did") or text_at(commit, "did") or text_at(account, "did")
    if not did:
        raise NotAPostError("not a post: an event of no account")
    collection = text_at(commit, "collection")
    key = str(text_at(commit, "rkey"))
    operation = text_at(commit, "operation") or text_at(commit, "action")
    at = event_time(count_at(event, "time_us"), text_at(commit, "rev"), text_at(account, "time"))
    if any(flag_at(account, name) for name in ("active", "is_active", "isActive")):
        batch.notice(ACCOUNT_ACTIVE, ACCOUNT + did, record, NAME, at)
    elif text_at(account, "status") == "deleted":
        batch.notice(ACCOUNT_DELETED, ACCOUNT + did, record, NAME, at)
    elif collection not in (POST, REPOST):
        batch.notice(collection or text_at(event, "kind") or text_at(event, "type") or "event", None, record, NAME, at)
    elif operation == "delete":
        batch.notice(DELETE, f"at://{did}/{collection}/{key}", record, NAME, at)
    else:
        # Tap's events are given Jetstream's shape.
        parts = {"did": did, "commit": commit | {"rkey": key, "operation": operation}, "account": account}
        shaped = Shaped(fitted_to(Event, event | parts), record)
        batch.add_shaped(RULES, shaped, NAME, FROM_API, text_at(commit, "record", "createdAt"), is_made_up=False)
