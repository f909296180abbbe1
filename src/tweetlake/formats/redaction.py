"""Taking copies of posts and accounts out of a source record: for good in a withdrawal, or on the record's way out."""

import json
import re
from collections.abc import Collection, Iterator
from typing import Any, NamedTuple

from tweetlake.formats.json_values import UnreadableError, dig, parse, well_formed
from tweetlake.formats.mastodon import local_name
from tweetlake.formats.record_fields import is_table_context, table_row
from tweetlake.text.appended_quotes import APPENDED_QUOTE, outside_quote

_IDS = ("id_str", "rest_id", "uri", "id", "did", "url")
_TEXTS = ("full_text", "rawContent", "text", "body")
# An object with one of these is a post, and not just a reference to one.
_CONTENT = {*_TEXTS, "content", "renderedContent", "record", "value", "legacy"}
_HANDLES = ("screen_name", "username", "handle", "acct", "preferredUsername")
_AUTHORS = (("user",), ("author",), ("account",), ("actor",), ("core", "user_results", "result"))
_AUTHOR_IDS = ("author_id", "user_id", "user_id_str", "user_did")
_VERSION_IDS = (
    ("edit_history_tweet_ids",),
    ("edit_history", "edit_tweet_ids"),
    ("edit_control", "edit_tweet_ids"),
    ("edit_control", "edit_control_initial", "edit_tweet_ids"),
)
_PROTECTED = (("protected",), ("legacy", "protected"), ("privacy", "protected"))
_PRIVATE_STATUS = ("direct", "private")
# Flat records spread a quoted post over fields such as `quoted_text`.
_ABOUT_QUOTED = re.compile(r"(?i)(twitter_)?quoted?(?!e?s$|e?_?count$)(_|[A-Z.]).*(?<!_id)(?<!_id_str)")
# The fields of a post that say where it was written. Those about its author's profile do not.
_ABOUT_PLACE = re.compile(
    r"(?i)(?!.*(user|author|profile|enabled))(.*[\W_])?"
    r"(geo\w*|coord\w*|lat|latitude|lon|lng|long|longitude|lat_?(lon|lng|long)|place(_?(name|id))?|bbox|country)([\W_].*)?"
)

_QUOTED_POST, _QUOTED_ACCOUNT = ("quoted_id", "quoted_uri", "quoted_status_id"), ("quoted_user_id", "quoted_user_did")
# twitwi adds a quoted post's entities to these fields.
_MERGED_LISTS = {"hashtags", "mentioned_names", "mentioned_user_handles", "links", "domains", "media_urls"}


class Targets:
    """What redaction takes out. By default that is nothing."""

    # The key that is true in a stub.
    stub = "withdrawn"
    # Whether a post goes if its object shows that it is private.
    takes_private = False
    # Whether `is_scrubbed` is ever true.
    scrubs = False

    def is_post(self, post_id: str) -> bool:
        return False

    def is_author(self, account_id: str, written_at: str | None = None) -> bool:
        """Whether a post by this account goes."""
        return self.is_account(account_id)

    def is_account(self, account_id: str) -> bool:
        """Whether the account's profile goes."""
        return False

    def is_handle(self, handle: str) -> bool:
        return False

    def is_scrubbed(self, post_ids: Collection[str], author_ids: Collection[str]) -> bool:
        """Whether a post loses its coordinates and place."""
        return False


class Copy(NamedTuple):
    """What a post that became a stub had said."""

    ids: set[str]
    author: str | None
    text: str


def version_ids(record: bytes) -> set[str]:
    """The ids that an edited tweet's record lists for its versions."""
    try:
        return _version_ids(parse(record)) if b'"edit_' in record else set()
    except UnreadableError:
        return set()


class Redactor:
    """Redacts one record. A record with nothing to take out comes back byte for byte."""

    def __init__(self, targets: Targets, post_id: str | None = None) -> None:
        """`post_id` names the post that the record is of, which stays wherever in the record it lies."""
        self._targets, self._post_id = targets, post_id
        self.copies: list[Copy] = []
        # A v2 page lists a post's pictures, polls, place and author outside the post.
        self._attachments: set[str] = set()
        self._users: dict[str, dict[str, Any]] = {}

    def source_record(
        self, raw: bytes, context: bytes | None, quotes_one: bool, is_scrubbed: bool
    ) -> tuple[bytes, bytes | None]:
        """A post's record and its context, redacted. A table's row that loses something comes back as JSON."""
        if context and is_table_context(context):
            row = {
                name: cell.decode(errors="replace") if isinstance(cell, bytes) else cell
                for name, cell in table_row(raw, context).items()
            }
            cleaned = self._fields(row, quotes_one, is_scrubbed)
            return (raw, context) if cleaned == row else (_encoded(cleaned), None)
        record, included = _parsed(raw), _parsed(context) if context else None
        self._note_users(included)
        cleaned = self._fields(record, quotes_one, is_scrubbed) if type(record) is dict else self._inner(record)
        others = self._whole(included)
        return raw if cleaned == record else _encoded(cleaned), context if others == included else _encoded(others)

    def other_record(self, record: bytes) -> bytes | None:
        """A reject's or a notice's record, redacted, or None if it is not JSON."""
        if type(value := _parsed(record)) not in (dict, list):
            return None
        self._note_users(dig(value, "includes"))
        return record if (cleaned := self._whole(value)) == value else _encoded(cleaned)

    def _whole(self, value: Any) -> Any:
        cleaned = self._inner(value)
        # An attachment may come before its post.
        return self._inner(cleaned) if self._attachments else cleaned

    def _note_users(self, included: Any) -> None:
        if type(users := dig(included, "users")) is list:
            self._users = {str(user.get("id")): user for user in users if type(user) is dict}

    def _fields(self, record: dict[str, Any], quotes_one: bool, is_scrubbed: bool) -> dict[str, Any]:
        """Redacts the fields of an object that itself stays."""
        targets = self._targets
        cleaned = {name: self._inner(value, name) for name, value in record.items()}
        if is_scrubbed:
            self._attachments.update(map(str, filter(None, [dig(record, "geo", "place_id")])))
            cleaned |= {name: None for name, value in record.items() if value and _is_place(name, value)}
        quotes_one = quotes_one or any(
            goes(str(record[name]))
            for names, goes in ((_QUOTED_POST, targets.is_post), (_QUOTED_ACCOUNT, targets.is_author))
            for name in names
            if record.get(name)
        )
        if not quotes_one:
            return cleaned
        for name, value in cleaned.items():
            if value and _ABOUT_QUOTED.fullmatch(name) and not self._is_stub(value):
                cleaned[name] = None
        if any(name.startswith("quoted_user") for name in record) and type(text := cleaned.get("text")) is str:
            for name in _MERGED_LISTS & cleaned.keys():
                if type(items := cleaned[name]) is list:
                    cleaned[name] = outside_quote(items, text)
                elif type(items) is str:
                    cleaned[name] = "|".join(outside_quote(items.split("|"), text))
            cleaned["text"] = APPENDED_QUOTE.sub("", text)
        return cleaned

    def _inner(self, value: Any, name: str = "") -> Any:
        """Redacts a nested value. A post or an account that must go becomes a stub."""
        if type(value) is list:
            return [self._inner(item, name) for item in value]
        if type(value) is str:
            return self._in_text(value, name)
        if type(value) is not dict or self._is_stub(value):
            return value
        # A mention is part of what its author wrote.
        if "mention" in name.lower() and "description" not in value:
            return value
        is_post = not _CONTENT.isdisjoint(value) and value.get("__typename") != "User"
        if is_post and self._must_go(value):
            return self._stub_of(value)
        attachment = value.get("media_key") or (("options" in value or "full_name" in value) and value.get("id"))
        if self._is_account(value) or str(attachment) in self._attachments:
            return {self._targets.stub: True}
        is_scrubbed = (
            is_post and self._targets.scrubs and self._targets.is_scrubbed(_ids_of(value), self._author_ids(value))
        )
        return self._fields(value, False, is_scrubbed)

    def _is_stub(self, value: Any) -> bool:
        return type(value) is dict and (value.get("withdrawn") is True or value.get(self._targets.stub) is True)

    def _stub_of(self, post: dict[str, Any]) -> dict[str, Any]:
        if type(attached := post.get("attachments")) is dict:
            self._attachments.update(str(key) for keys in attached.values() if type(keys) is list for key in keys)
        self._attachments.update(map(str, filter(None, [dig(post, "geo", "place_id")])))
        bodies = (post.get("note_tweet"), post.get("extended_tweet"), post.get("legacy"), post.get("value"), post)
        if text := _first_text(bodies, _TEXTS):
            authors = [part for author in self._authors(post) for part in (author, author.get("legacy"))]
            self.copies.append(Copy(_ids_of(post), *well_formed([_first_text(authors, _HANDLES), text])))
        return {key: post[key] for key in ("type", *_IDS[:4]) if key in post} | {self._targets.stub: True}

    def _in_text(self, text: str, name: str) -> str | None:
        is_about_reply = "reply" in name or name.startswith("to_")
        if is_about_reply and name.endswith(("screen_name", "to_user", "to_user_name")):
            return None if self._targets.is_handle(text) else text
        # A cell or a field may itself hold JSON.
        if text[:2] not in ('{"', "[{") or name in _CONTENT:
            return text
        try:
            value = json.loads(text)
        except (ValueError, RecursionError):
            return text
        return text if (cleaned := self._inner(value)) == value else _encoded(cleaned).decode()

    def _must_go(self, post: dict[str, Any]) -> bool:
        targets, ids = self._targets, _ids_of(post)
        if self._post_id in ids:
            return False
        if any(map(targets.is_post, ids | _version_ids(post))):
            return True
        written_at = _first_text((post.get("record"), post.get("value")), ("createdAt",))
        if any(targets.is_author(author, written_at) for author in self._author_ids(post)):
            return True
        authors = list(self._authors(post))
        is_private = targets.takes_private and (
            post.get("visibility") in _PRIVATE_STATUS
            or any(dig(author, *path) is True for author in authors for path in _PROTECTED)
        )
        return is_private or any(map(self._is_account, authors))

    def _authors(self, post: dict[str, Any]) -> Iterator[dict[str, Any]]:
        found = (*(dig(post, *path) for path in _AUTHORS), self._users.get(str(post.get("author_id"))))
        return (author for author in found if type(author) is dict)

    def _author_ids(self, post: dict[str, Any]) -> set[str]:
        stated = {str(post[name]) for name in _AUTHOR_IDS if post.get(name)}
        return stated.union(*map(_ids_of, self._authors(post)))

    def _is_account(self, value: dict[str, Any]) -> bool:
        handles = [handle for name in _HANDLES if type(handle := value.get(name)) is str]
        if (
            not handles
            and value.get("__typename") != "User"
            and _CONTENT.union(("name", "description")).isdisjoint(value)
        ):
            return False
        if ids := _ids_of(value):
            is_profile = bool(handles) or "followers_count" in value or "rest_id" in value
            return is_profile and any(map(self._targets.is_account, ids))
        return any(map(self._targets.is_handle, handles))


def _is_place(name: str, value: Any) -> bool:
    # Gnip's `location` is the post's place. Elsewhere it is a text from the author's profile.
    return bool(_ABOUT_PLACE.fullmatch(name)) or (name == "location" and type(value) is dict)


def _first_text(objects: Collection[Any], names: Collection[str]) -> str | None:
    found = (value.get(name) for value in objects if type(value) is dict for name in names)
    return next((text for text in found if text and type(text) is str), None)


def _ids_of(value: dict[str, Any]) -> set[str]:
    ids = {str(value[name]) for name in _IDS if type(value.get(name)) in (str, int)}
    # A rounded `id` may equal another post's, and so may the number that a Mastodon server gave a status or an account.
    is_mastodon = "acct" in value or ("account" in value and "uri" in value)
    if is_mastodon or (type(value.get("id_str")) is str and str(value.get("id")) != value["id_str"]):
        ids.discard(str(value.get("id")))
    if is_mastodon and "account" in value:
        ids.add(local_name(value.get("id")))
    # Gnip writes `tag:search.twitter.com,2005:123`.
    return ids | {name.rpartition(":")[2] for name in ids if name.startswith(("tag:", "id:", "object:"))}


def _version_ids(post: Any) -> set[str]:
    lists = (dig(post, *path) for path in _VERSION_IDS)
    return {str(version) for versions in lists if type(versions) is list for version in versions}


def _parsed(record: bytes) -> Any:
    try:
        return parse(record)
    except UnreadableError:
        return None


def _encoded(value: Any) -> bytes:
    return json.dumps(well_formed(value), ensure_ascii=False, separators=(",", ":")).encode()
