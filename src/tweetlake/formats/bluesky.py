"""Bluesky: events from Jetstream and Tap, and the post views of feeds, threads and searches."""

from collections.abc import Iterator
from datetime import datetime
from typing import Any

import msgspec

from tweetlake.formats.batch import Batch
from tweetlake.formats.json_values import (
    Members,
    NotAPostError,
    count_at,
    dig,
    flag_at,
    list_at,
    objects_in,
    parse,
    starts_with,
    text_at,
)
from tweetlake.formats.tweet_text import as_repost_of, set_edited
from tweetlake.model.notices import ACCOUNT, ACCOUNT_ACTIVE, ACCOUNT_DELETED, DELETE
from tweetlake.model.post import Post
from tweetlake.text.times import from_microseconds, parse_time

NAME = "bluesky"
_POST, _REPOST = "app.bsky.feed.post", "app.bsky.feed.repost"
_CDN = "https://cdn.bsky.app/img/feed_fullsize/plain"
_LISTS = ("feed", "posts", "thread", "replies", "parent")
_REVISION_DIGITS = "234567abcdefghijklmnopqrstuvwxyz"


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
        post = _from_view(dig(item, "post") or item)
        if text_at(item, "reason", "$type") == "app.bsky.feed.defs#reasonRepost":
            post = _repost(post, dig(item, "reason"))
        # The parent and replies in a thread are separate posts, so they are left out of this one's record.
        without_thread = {name: value for name, value in item.items() if name not in _LISTS}
        post.raw = record if len(items) == 1 else msgspec.json.encode(without_thread)
        batch.add(post, NAME)


def _items_in(response: Any) -> Iterator[dict[str, Any]]:
    for value in objects_in(response, lambda value: [value.get(name) for name in reversed(_LISTS)]):
        if f"/{_POST}/" in (text_at(value, "post", "uri") or text_at(value, "uri") or "") and (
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
    uri = f"at://{did}/{collection}/{text_at(commit, 'rkey')}"
    operation = text_at(commit, "operation") or text_at(commit, "action")
    arrival = from_microseconds(count_at(event, "time_us"))
    at = arrival or _revision_time(text_at(commit, "rev") or "") or parse_time(text_at(account, "time") or "")
    if any(flag_at(account, name) for name in ("active", "is_active", "isActive")):
        batch.notice(ACCOUNT_ACTIVE, ACCOUNT + did, record, NAME, at)
    elif text_at(account, "status") == "deleted":
        batch.notice(ACCOUNT_DELETED, ACCOUNT + did, record, NAME, at)
    elif collection not in (_POST, _REPOST):
        batch.notice(collection or text_at(event, "kind") or text_at(event, "type") or "event", None, record, NAME, at)
    elif operation == "delete":
        batch.notice(DELETE, uri, record, NAME, at)
    else:
        post = _from_record(uri, dig(commit, "record"), arrival)
        post.raw, post.event_at = record, at and at.isoformat()
        if collection == _REPOST:
            post.retweet_of_id = text_at(commit, "record", "subject", "uri")
            post.retweet_of_author_id, post.truncated = _did_in(post.retweet_of_id), True
        batch.add(post, NAME)
        if operation == "update":
            set_edited(post, post.event_at)


def _revision_time(revision: str) -> datetime | None:
    """The time in a commit's `rev`: 13 digits in base 32, of which the last two name a clock."""
    if len(revision) != 13 or revision.strip(_REVISION_DIGITS):
        return None
    microseconds = 0
    for digit in revision[:11]:
        microseconds = 32 * microseconds + _REVISION_DIGITS.index(digit)
    return from_microseconds(microseconds)


def _did_in(uri: str | None) -> str | None:
    return uri.split("/")[2] if uri and uri.startswith("at://") else None


def _from_record(uri: str | None, record: Any, arrival: datetime | None) -> Post:
    post = Post(uri, NAME, text=text_at(record, "text") or "", author_id=_did_in(uri), lang=text_at(record, "langs", 0))
    post.visibility = "public"
    # A client may write any time it likes, but a post cannot be younger than its arrival.
    times = [time for time in (parse_time(text_at(record, "createdAt") or ""), arrival) if time]
    post.created_at = min(times).isoformat() if times else None
    post.reply_to_id = text_at(record, "reply", "parent", "uri")
    post.conversation_id = text_at(record, "reply", "root", "uri") or uri
    embed = dig(record, "embed")
    post.quote_of_id = text_at(embed, "record", "uri") or text_at(embed, "record", "record", "uri")
    if post.quote_of_id and f"/{_POST}/" not in post.quote_of_id:
        post.quote_of_id = None
    post.reply_to_author_id, post.quote_of_author_id = _did_in(post.reply_to_id), _did_in(post.quote_of_id)
    _add_facets(post, record)
    media = dig(embed, "media") or embed
    if (card := text_at(media, "external", "uri")) and card not in post.urls:
        post.urls = [*post.urls, card]
    pictures = [text_at(item, "image", "ref", "$link") for item in list_at(media, "images")]
    post.media = [f"{_CDN}/{post.author_id}/{picture}@jpeg" for picture in pictures if picture]
    if video := text_at(media, "video", "ref", "$link"):
        post.media = [f"https://video.bsky.app/watch/{post.author_id}/{video}/playlist.m3u8"]
    return post


def _add_facets(post: Post, record: Any) -> None:
    tags = [tag for tag in list_at(record, "tags") if isinstance(tag, str)]
    urls: list[str] = []
    mentions: list[str] = []
    mention_ids: list[str | None] = []
    encoded = post.text.encode()
    for facet in list_at(record, "facets"):
        for feature in list_at(facet, "features"):
            if tag := text_at(feature, "tag"):
                tags.append(tag)
            elif url := text_at(feature, "uri"):
                urls.append(url)
            elif did := text_at(feature, "did"):
                # Offsets count UTF-8 bytes. A handle has at most 253.
                start, end = count_at(facet, "index", "byteStart") or 0, count_at(facet, "index", "byteEnd") or 0
                mentions.append(encoded[start : min(end, start + 254)].decode(errors="replace").lstrip("@") or did)
                mention_ids.append(did)
    post.hashtags, post.cashtags = [tag for tag in tags if tag[:1] != "$"], [tag[1:] for tag in tags if tag[:1] == "$"]
    post.urls, post.mentions, post.mention_ids = urls, mentions, mention_ids


def _from_view(view: Any) -> Post:
    record = dig(view, "record") or dig(view, "value")
    post = _from_record(text_at(view, "uri"), record, parse_time(text_at(view, "indexedAt") or ""))
    _set_author(post, dig(view, "author"))
    post.likes, post.retweets = count_at(view, "likeCount"), count_at(view, "repostCount")
    post.replies, post.quotes = count_at(view, "replyCount"), count_at(view, "quoteCount")
    if post.quote_of_id:
        quoted = dig(view, "embed", "record", "record") or dig(view, "embed", "record")
        post.quote_of_author = text_at(quoted, "author", "handle")
    return post


def _set_author(post: Post, author: Any) -> None:
    post.author_id = text_at(author, "did") or post.author_id
    post.author, post.author_name = text_at(author, "handle"), text_at(author, "displayName")
    post.author_description = text_at(author, "description")
    post.author_created_at = text_at(author, "createdAt")
    if status := text_at(author, "verification", "verifiedStatus"):
        post.verified = status == "valid"


def _repost(original: Post, reason: Any) -> Post:
    post = Post(text_at(reason, "uri"), NAME, text_at(reason, "indexedAt"), original.text, lang=original.lang)
    post.visibility = original.visibility
    _set_author(post, dig(reason, "by"))
    # Older feeds do not give a repost's own address. Who reposted what identifies it just as well.
    post.id = post.id or f"{original.id}#reposted-by-{post.author_id}"
    as_repost_of(post, original)
    return post
