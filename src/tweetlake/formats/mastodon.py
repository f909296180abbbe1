"""Mastodon: statuses, boosts, thread contexts and stream events."""

from typing import Any

import msgspec
import pyarrow.compute as pc

from tweetlake.formats.batch import Batch
from tweetlake.formats.extraction.values import Values
from tweetlake.formats.json_values import (
    Members,
    UnreadableError,
    decode_as,
    dig,
    fitted_to,
    id_text,
    parse,
    text_at,
)
from tweetlake.formats.mastodon_html import text_of
from tweetlake.formats.mastodon_rules import PLATFORM, UNIQUE_NUMBER, posts_of, with_parents
from tweetlake.formats.mastodon_rules import local_name as local_name
from tweetlake.formats.mastodon_shape import Status
from tweetlake.formats.shaped_posts import ColumnRules, Shaped
from tweetlake.formats.shared_rules import ids
from tweetlake.formats.tweet_text import UNKNOWN_EDIT_TIME
from tweetlake.model.post import FROM_API
from tweetlake.runtime.arrays import Ints, Mask, to_mask

NAME = PLATFORM
RULES = ColumnRules(Status, posts_of, with_parents)
_LISTS = ("ancestors", "descendants", "statuses")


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


def may_be_in(data: bytes) -> bool:
    return b'"spoiler_text"' in data


def read_clear_statuses(data: bytes, starts: Ints, stops: Ints, batch: Batch) -> Values:
    """The fast path: takes the records that are clearly statuses. The others come back as null."""
    return batch.posts_by(RULES).read(data, starts, stops, _is_clear)


def _is_clear(statuses: Values) -> Mask:
    # A shorter number becomes one of the source's aliases.
    is_unique = to_mask(pc.greater_equal(pc.utf8_length(ids(statuses["id"])), UNIQUE_NUMBER))
    is_whole = statuses["uri"].filled & statuses["account"].present & statuses["content"].present
    return is_whole & is_unique & (~statuses["reblog"].present | statuses["reblog"]["uri"].filled)


def names_of_parent(reply_to_id: str) -> list[str]:
    """The id or alias of the status that a reply names. A URI was perhaps worked out, so its number counts too."""
    if ":" not in reply_to_id:
        return [local_name(reply_to_id)]
    number = reply_to_id.rpartition("/")[2]
    return [reply_to_id, local_name(number)] if len(number) >= UNIQUE_NUMBER else [reply_to_id]


def _add_status(value: Any, record: bytes, batch: Batch, is_edit: bool = False) -> None:
    status = fitted_to(Status, value)
    if not (status.uri or status.spoiler_text or text_of(status.content or "")):
        batch.reject("not a post: it has no text", record, foreign=True)
        return
    boosted = dig(value, "reblog")
    status.reblog = (status.reblog or Status()) if boosted else None
    for fitted, given in ((status, value), (status.reblog, boosted)):
        # A visibility that cannot be read is not public.
        if fitted and fitted.visibility is None and dig(given, "visibility") is not None:
            fitted.visibility = "private"
    if is_edit:
        status.edited_at = status.edited_at or status.created_at or UNKNOWN_EDIT_TIME
    if status.uri and (number := id_text(status.id)) and len(number) < UNIQUE_NUMBER:
        batch.findings.aliases[local_name(number)] = status.uri
    batch.add_shaped(RULES, Shaped(status, record), NAME, FROM_API, status.created_at, not status.uri)
