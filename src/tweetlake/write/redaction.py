"""Taking the copies of withdrawn posts and accounts out of another post's source record."""

import json
import re
from typing import Any, Protocol

from tweetlake.formats.json_values import UnreadableError, dig, parse, well_formed
from tweetlake.formats.record_fields import is_table_context, table_row
from tweetlake.text.fold import fold

_IDS = ("id_str", "rest_id", "uri", "id", "did", "url")
# An object with one of these is a post, and not just a reference to one.
_CONTENT = {"text", "full_text", "content", "rawContent", "renderedContent", "body", "record", "value", "legacy"}
_HANDLES = ("screen_name", "username", "handle", "acct", "preferredUsername")
_AUTHORS = (("user",), ("author",), ("account",), ("actor",), ("core", "user_results", "result"))
# Flat records spread a quoted post over fields such as `quoted_text`.
_ABOUT_QUOTED = re.compile(r"(?i)(twitter_)?quoted?(?!e?s$|e?_?count$)(_|[A-Z.]).*(?<!_id)(?<!_id_str)")

_QUOTED_POST, _QUOTED_ACCOUNT = ("quoted_id", "quoted_uri", "quoted_status_id"), ("quoted_user_id", "quoted_user_did")
# twitwi writes the quoted post into the text.
APPENDED_QUOTE = re.compile(r"(?s)\s*« @?[\w.:-]+: .*»")
# It also adds the quoted post's entities to these fields.
_MERGED_LISTS = {"hashtags", "mentioned_names", "mentioned_user_handles", "links", "domains", "media_urls"}


def outside_quote(entities: list[Any], text: str) -> list[Any]:
    """The tags, handles or links, without those that stand only in the quoted post appended to the text."""

    def stands_in(entity: Any, passage: str) -> bool:
        return bool(re.search(rf"(?<!\w){re.escape(fold(str(entity)))}(?!\w)", fold(passage)))

    rest = APPENDED_QUOTE.sub("", text)
    return [entity for entity in entities if stands_in(entity, rest) or not stands_in(entity, text)]


class Withdrawn(Protocol):
    posts: set[str]
    accounts: set[str]

    def is_handle(self, handle: str) -> bool: ...


def redacted(raw: bytes, context: bytes | None, withdrawn: Withdrawn, quotes_one: bool) -> tuple[bytes, bytes | None]:
    """A source record and its context, without their copies of withdrawn posts and accounts.

    A record with nothing to take out comes back byte for byte. A table's row that loses something comes back as JSON.
    """
    redactor = _Redactor(withdrawn)
    if context and is_table_context(context):
        row = {
            name: cell.decode(errors="replace") if isinstance(cell, bytes) else cell
            for name, cell in table_row(raw, context).items()
        }
        cleaned = redactor.fields(row, quotes_one)
        return (raw, context) if cleaned == row else (_encoded(cleaned), None)

    def redacted_json(record: bytes, is_post: bool) -> bytes:
        try:
            value = parse(record)
        except UnreadableError:
            return record
        cleaned = redactor.fields(value, quotes_one) if is_post and type(value) is dict else redactor.inner(value)
        # A v2 page lists a post's pictures and polls outside the post.
        cleaned = redactor.inner(cleaned) if redactor.attachments and not is_post else cleaned
        return record if cleaned == value else _encoded(cleaned)

    return redacted_json(raw, is_post=True), context and redacted_json(context, is_post=False)


class _Redactor:
    def __init__(self, withdrawn: Withdrawn) -> None:
        self._withdrawn = withdrawn
        self.attachments: set[str] = set()

    def fields(self, record: dict[str, Any], quotes_one: bool) -> dict[str, Any]:
        """Redacts the fields of an object that itself stays."""
        cleaned = {name: self.inner(value, name) for name, value in record.items()}
        quotes_one = quotes_one or any(
            str(record.get(name)) in ids
            for names, ids in ((_QUOTED_POST, self._withdrawn.posts), (_QUOTED_ACCOUNT, self._withdrawn.accounts))
            for name in names
        )
        for name, value in cleaned.items():
            if quotes_one and _ABOUT_QUOTED.fullmatch(name) and not (type(value) is dict and "withdrawn" in value):
                cleaned[name] = None if value else value
        if (
            quotes_one
            and any(name.startswith("quoted_user") for name in record)
            and type(text := cleaned.get("text")) is str
        ):
            for name in _MERGED_LISTS & cleaned.keys():
                if type(items := cleaned[name]) is list:
                    cleaned[name] = outside_quote(items, text)
                elif type(items) is str:
                    cleaned[name] = "|".join(outside_quote(items.split("|"), text))
            cleaned["text"] = APPENDED_QUOTE.sub("", text)
        return cleaned

    def inner(self, value: Any, name: str = "") -> Any:
        """Redacts a nested value. A withdrawn post or account becomes a stub."""
        if type(value) is list:
            return [self.inner(item, name) for item in value]
        if type(value) is str:
            return self._in_text(value, name)
        if type(value) is not dict or value.get("withdrawn") is True:
            return value
        # A mention is part of what its author wrote.
        if "mention" in name.lower() and "description" not in value:
            return value
        if self._is_post(value):
            attached = value.get("attachments")
            if type(attached) is dict:
                self.attachments.update(str(key) for keys in attached.values() if type(keys) is list for key in keys)
            return {key: value[key] for key in ("type", *_IDS[:4]) if key in value} | {"withdrawn": True}
        if (
            self._is_account(value)
            or str(value.get("media_key") or ("options" in value and value.get("id"))) in self.attachments
        ):
            return {"withdrawn": True}
        return self.fields(value, False)

    def _in_text(self, text: str, name: str) -> str | None:
        is_about_reply = "reply" in name or name.startswith("to_")
        if is_about_reply and name.endswith(("screen_name", "to_user", "to_user_name")):
            return None if self._withdrawn.is_handle(text) else text
        # A cell or a field may itself hold JSON.
        if text[:2] not in ('{"', "[{") or name in _CONTENT:
            return text
        try:
            value = json.loads(text)
        except (ValueError, RecursionError):
            return text
        return text if (cleaned := self.inner(value)) == value else _encoded(cleaned).decode()

    def _is_post(self, value: dict[str, Any]) -> bool:
        if _CONTENT.isdisjoint(value) or value.get("__typename") == "User":
            return False
        if not self._withdrawn.posts.isdisjoint(_ids_of(value)):
            return True
        authors = [author for path in _AUTHORS if type(author := dig(value, *path)) is dict]
        stated = {str(value.get(name)) for name in ("author_id", "user_id", "user_id_str", "user_did")}
        return any(map(self._is_account, authors)) or not self._withdrawn.accounts.isdisjoint(stated)

    def _is_account(self, value: dict[str, Any]) -> bool:
        handles = [handle for name in _HANDLES if type(handle := value.get(name)) is str]
        if (
            not handles
            and value.get("__typename") != "User"
            and _CONTENT.union(("name", "description")).isdisjoint(value)
        ):
            return False
        if ids := _ids_of(value):
            return not self._withdrawn.accounts.isdisjoint(ids) and (
                bool(handles) or "followers_count" in value or "rest_id" in value
            )
        return any(map(self._withdrawn.is_handle, handles))


def _ids_of(value: dict[str, Any]) -> set[str]:
    ids = {str(value[name]) for name in _IDS if type(value.get(name)) in (str, int)}
    # A rounded `id` may equal another post's.
    if type(value.get("id_str")) is str and str(value.get("id")) != value["id_str"]:
        ids.discard(str(value.get("id")))
    # Gnip writes `tag:search.twitter.com,2005:123`.
    return ids | {name.rpartition(":")[2] for name in ids if name.startswith(("tag:", "id:", "object:"))}


def _encoded(value: Any) -> bytes:
    return json.dumps(well_formed(value), ensure_ascii=False, separators=(",", ":")).encode()
