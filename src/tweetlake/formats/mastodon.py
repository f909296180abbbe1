"""Mastodon: statuses, boosts, thread contexts and stream events."""

from html.parser import HTMLParser
from typing import Any

import msgspec

from tweetlake.formats.batch import Batch
from tweetlake.formats.json_values import (
    Id,
    Members,
    Shape,
    UnreadableError,
    count_at,
    decode_as,
    dig,
    id_text,
    list_at,
    parse,
    text_at,
)
from tweetlake.formats.tweet_text import as_repost_of
from tweetlake.model.post import Post
from tweetlake.text.entities import find_entities, spelled_as_in

NAME = "mastodon"
_LISTS = ("ancestors", "descendants", "statuses")
# A status id this long holds the millisecond and 16 random bits, so two servers do not share it. A shorter one is a
# counter.
_UNIQUE_NUMBER = 15


class Envelope(Shape):
    """The fields of a status that a post has no column for."""

    id: Id = None
    visibility: str | None = None

    @classmethod
    def of(cls, record: bytes) -> "Envelope":
        try:
            return decode_as(cls, record)
        except UnreadableError:
            return cls()

    @property
    def unique_name(self) -> str | None:
        return local_name(number) if len(number := id_text(self.id) or "") >= _UNIQUE_NUMBER else None

    @property
    def is_private(self) -> bool:
        return self.visibility not in (None, "public", "unlisted")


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


def _add_status(status: Any, record: bytes, batch: Batch, is_edit: bool = False) -> None:
    post = _post(status)
    if not (post.id or post.text):
        batch.reject("not a post: it has no text", record, foreign=True)
        return
    if boosted := dig(status, "reblog"):
        as_repost_of(post, _post(boosted))
    post.raw = record
    batch.add(post, NAME)
    if is_edit or text_at(status, "edited_at"):
        batch.call_last_an_edit()
    if post.id:
        # A deletion names a status only by its id on the server.
        batch.findings.aliases[local_name(id_text(dig(status, "id")))] = post.id


def _post(status: Any) -> Post:
    content, account = _Html(text_at(status, "content")), dig(status, "account")
    text = "\n\n".join(filter(None, [text_at(status, "spoiler_text"), content.text]))
    post = Post(text_at(status, "uri"), NAME, text_at(status, "created_at"), text, lang=text_at(status, "language"))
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
