"""Mastodon: statuses, boosts, thread contexts and stream events."""

import re
from html.parser import HTMLParser
from typing import Any

import msgspec

from tweetlake.formats.batch import Batch
from tweetlake.formats.json_values import (
    Members,
    UnreadableError,
    count_at,
    decode_as,
    dig,
    id_at,
    id_text,
    list_at,
    parse,
    text_at,
)
from tweetlake.formats.tweet_text import as_repost_of, set_edited
from tweetlake.model.post import Post
from tweetlake.text.entities import find_entities, spelled_as_in

NAME = "mastodon"
_LISTS = ("ancestors", "descendants", "statuses")
# A status id this long holds the millisecond and 16 random bits, so two servers do not share it. A shorter one is a
# counter.
_UNIQUE_NUMBER = 15
_PROFILE = re.compile(r"(https?://[^/]+)/@([^/@]+)")
_STATUS_URI = re.compile(r"https?://[^/]+/(?:ap/)?users/[^/]+/statuses/\w+")
# The id of an account made in October 2025. Mastodon 4.5 gives later ones addresses without their name.
_LAST_NAMED_ACCOUNT = 1_759_276_800_000 << 16


def claims(members: Members) -> bool:
    names = members.keys()
    return any(
        names >= {*required}
        for required in (("account", "content"), ("event", "payload"), _LISTS[:2], ("accounts", "statuses"))
    )


def decode(record: bytes, members: Members, batch: Batch) -> None:
    if "content" in members:
        _add_status(parse(record), record, batch)
    elif "event" in members:
        frame = parse(record)
        add_event(text_at(frame, "event") or "", (text_at(frame, "payload") or "").encode(), batch)
    elif statuses := [status for name in _LISTS for status in decode_as(list[msgspec.Raw], members.get(name, b"[]"))]:
        for status in map(bytes, statuses):
            add_event("update", status, batch)
    else:
        batch.notice("empty", None, record, NAME)


def add_event(event: str, data: bytes, batch: Batch) -> None:
    if event == "delete":
        batch.notice(event, local_name(data.decode(errors="replace").strip()), data, NAME)
    elif event not in ("update", "status.update"):
        batch.notice(event, None, data, NAME)
    else:
        try:
            _add_status(parse(data), data, batch, event == "status.update")
        except UnreadableError as error:
            batch.reject(str(error), data)


def local_name(status_id: str | None) -> str:
    """Turns a status's id on its server into an alias that cannot collide with a post's id."""
    return f"mastodon:{status_id}"


def names_of_parent(reply_to_id: str) -> list[str]:
    """The id or alias of the status that a reply names. A URI was perhaps worked out, so its number counts too."""
    if ":" not in reply_to_id:
        return [local_name(reply_to_id)]
    number = reply_to_id.rpartition("/")[2]
    return [reply_to_id, local_name(number)] if len(number) >= _UNIQUE_NUMBER else [reply_to_id]


def _add_status(status: Any, record: bytes, batch: Batch, is_edit: bool = False) -> None:
    post = _post(status)
    if not (post.id or post.text):
        batch.reject("not a post: it has no text", record, foreign=True)
        return
    if boosted := dig(status, "reblog"):
        as_repost_of(post, _post(boosted))
    post.raw = record
    if is_edit:
        set_edited(post, post.edited_at)
    # Deletions and replies name a status only by its number on the server.
    number = id_at(status, "id")
    if number and len(number) >= _UNIQUE_NUMBER:
        post.alias = local_name(number)
    elif number and post.id:
        batch.findings.aliases[local_name(number)] = post.id
    batch.add(post, NAME)
    batch.link_by_number(post, number, id_at(status, "in_reply_to_id"))


def _post(status: Any) -> Post:
    content, account = _Html(text_at(status, "content")), dig(status, "account")
    text = "\n\n".join(filter(None, [text_at(status, "spoiler_text"), content.text]))
    post = Post(text_at(status, "uri"), NAME, text_at(status, "created_at"), text, lang=text_at(status, "language"))
    post.edited_at, post.author_created_at = text_at(status, "edited_at"), text_at(account, "created_at")
    if (visibility := dig(status, "visibility")) is not None:
        # Besides `private`, other servers have values such as `local` and `list`, and none of those is public.
        post.visibility = visibility if visibility in ("public", "unlisted", "direct") else "followers"
    post.client = text_at(status, "application", "name")
    post.author_id, post.author = _names(account)
    post.author_name, post.author_description = text_at(account, "display_name"), _Html(text_at(account, "note")).text
    post.followers, post.friends = count_at(account, "followers_count"), count_at(account, "following_count")
    post.statuses = count_at(account, "statuses_count")
    post.likes, post.retweets = count_at(status, "favourites_count"), count_at(status, "reblogs_count")
    post.replies, post.quotes = count_at(status, "replies_count"), count_at(status, "quotes_count")
    post.reply_to_id = id_text(dig(status, "in_reply_to_id"))
    if answered := id_text(dig(status, "in_reply_to_account_id")):
        known = [other for other in [account, *list_at(status, "mentions")] if id_text(dig(other, "id")) == answered]
        post.reply_to_author_id, post.reply_to_author = _names(dig(known, 0))
        if post.reply_to_id and known:
            post.reply_to_id = _parent_uri(status, known[0], post.reply_to_id) or post.reply_to_id
    quoted = dig(status, "quote", "quoted_status")
    post.quote_of_id = text_at(quoted, "uri")
    post.quote_of_author_id, post.quote_of_author = _names(dig(quoted, "account"))
    found = find_entities(text)
    listed = [name for tag in list_at(status, "tags") if (name := text_at(tag, "name"))]
    post.hashtags = spelled_as_in(found.hashtags, listed)
    post.cashtags = found.cashtags
    mentioned = list(map(_names, list_at(status, "mentions")))
    post.mentions = [handle for _, handle in mentioned if handle]
    post.mention_ids = [url for url, handle in mentioned if handle]
    post.urls = content.links
    attachments = list_at(status, "media_attachments")
    post.media = [url for item in attachments if (url := text_at(item, "remote_url") or text_at(item, "url"))]
    return post


def _parent_uri(status: Any, author: Any, number: str) -> str | None:
    """The URI of a reply's parent. It holds `number` only if its author is on the server that gave the number."""
    if "@" in (text_at(author, "acct") or "@"):
        return None
    uri, account = text_at(status, "uri") or "", dig(status, "account")
    start, _, last = uri.rpartition("/")
    if author is account:
        return f"{start}/{number}" if start and last == id_at(status, "id") else None
    profile, author_number = _PROFILE.fullmatch(text_at(author, "url") or ""), id_at(author, "id") or ""
    # Other software than Mastodon makes its URIs in other ways.
    may_be_mastodon = "@" in (text_at(account, "acct") or "") or _STATUS_URI.fullmatch(uri)
    is_named = author_number.isdecimal() and len(author_number) < 20 and int(author_number) <= _LAST_NAMED_ACCOUNT
    return f"{profile[1]}/users/{profile[2]}/statuses/{number}" if profile and may_be_mastodon and is_named else None


def _names(account: Any) -> tuple[str | None, str | None]:
    """An account's address and full handle, which unlike its id are the same on every server."""
    url, handle = text_at(account, "url"), text_at(account, "acct")
    if handle and "@" not in handle and url and url.count("/") > 2:
        handle = f"{handle}@{url.split('/')[2]}"
    return url, handle


class _Html(HTMLParser):
    def __init__(self, html: str | None) -> None:
        super().__init__()
        self.links: list[str] = []
        self._fragments: list[str] = []
        self._link: tuple[str, int] | None = None
        # HTMLParser gives up on a malformed marked section, and no status has a real one.
        self.feed((html or "").replace("<![", "&lt;!["))
        self.close()
        self.text = "".join(self._fragments).strip()

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        if tag in ("br", "li"):
            self._fragments.append("\n")
        elif tag == "a" and (href := dict(attrs).get("href")):
            self._link = href, len(self._fragments)

    def handle_endtag(self, tag: str) -> None:
        if tag == "p":
            self._fragments.append("\n\n")
        elif tag == "a" and self._link:
            (href, start), self._link = self._link, None
            if not "".join(self._fragments[start:]).startswith(("#", "@")):
                self.links.append(href)

    def handle_data(self, data: str) -> None:
        self._fragments.append(data)
