"""What Twitter sent between tweets and in its compliance streams: deletions, limits and the like."""

from datetime import datetime
from typing import Any

from tweetlake.formats import twitter_v1, twitter_v2
from tweetlake.formats.batch import Batch
from tweetlake.formats.json_values import Members, dig, id_at, members_of, parse, starts_with
from tweetlake.model.notices import ACCOUNT, DELETE, SCRUB_GEO, STATUS_WITHHELD, TWEET_EDIT
from tweetlake.runtime.arrays import INT64_MAX
from tweetlake.text.times import last_snowflake_at, parse_event_time

_OF_TWEETS = {DELETE, STATUS_WITHHELD, "withheld", TWEET_EDIT, "drop", "undrop"}
_OF_ACCOUNTS = {
    *(SCRUB_GEO, "user_delete", "user_undelete", "user_protect", "user_unprotect", "user_suspend", "user_unsuspend"),
    *("user_withheld", "user_profile_modification"),
}
_KINDS = {*_OF_TWEETS, *_OF_ACCOUNTS, "limit", "disconnect", "warning", "control"}
_V2_STARTS = (*(f'"{kind}"'.encode() for kind in _KINDS), b'"user_')
# A v2 response that found nothing has no `data`.
_WITHOUT_DATA = {"errors", "meta", "includes", "__twarc"}


def claims(members: Members) -> bool:
    names = members.keys()
    if len(names) <= 2 and "text" not in names and not _KINDS.isdisjoint(names):
        return True
    if "data" in names:
        data = members["data"]
        # A tweet, too, may start with `withheld`.
        return (
            starts_with(data, b"{")
            and bytes(memoryview(data)[:96]).lstrip(b"{ \r\n\t").startswith(_V2_STARTS)
            and len(members_of(data)) == 1
        )
    return bool(names and names <= _WITHOUT_DATA)


def decode(record: bytes, members: Members, batch: Batch) -> None:
    if members.keys() <= _WITHOUT_DATA:
        batch.notice("error" if "errors" in members else "empty", None, record, twitter_v2.NAME)
        return
    message, format_name = parse(record), twitter_v1.NAME
    if "data" in members and _KINDS.isdisjoint(members):
        message, format_name = message["data"], twitter_v2.NAME
    kind = min(_KINDS & message.keys() or message)
    about = message[kind]
    at = event_time(about) or event_time(message)
    if kind == SCRUB_GEO:
        last = _id(about, "up_to_status_id") or _id(about, "up_to_tweet_id")
        add_scrub(_account(about), last, record, format_name, at, batch)
    elif kind in _OF_ACCOUNTS:
        account = _account(about)
        batch.notice(kind, account and ACCOUNT + account, record, format_name, at)
    elif kind in _OF_TWEETS:
        batch.notice(STATUS_WITHHELD if kind == "withheld" else kind, _tweet(about), record, format_name, at)
    else:
        batch.notice(kind, None, record, format_name, at or (batch.time_of_last_post() if kind == "limit" else None))


def event_time(event: Any) -> datetime | None:
    stated = dig(event, "event_at") or dig(event, "timestamp_ms") or dig(event, "timestampMs")
    return parse_event_time(str(stated)) if stated else None


def add_scrub(
    account: str | None, last: str | None, record: bytes, format_name: str, at: datetime | None, batch: Batch
) -> None:
    """Adds the scrub of an account's locations up to its tweet `last`, or else up to the time of the notice."""
    is_number = last and last.isdecimal() and len(last) < 30
    up_to = min(int(last), INT64_MAX) if last and is_number else last_snowflake_at(at)
    batch.notice(SCRUB_GEO, account and ACCOUNT + account, record, format_name, at, up_to)


def _id(value: Any, name: str = "id") -> str | None:
    return id_at(value, f"{name}_str") or id_at(value, name)


def _account(about: Any) -> str | None:
    return _id(dig(about, "user")) or _id(about, "user_id") or _id(about)


def _tweet(about: Any) -> str | None:
    first = _id(about, "initial_tweet_id") or id_at(about, "edit_tweet_ids", 0)
    return first or _id(dig(about, "status") or dig(about, "tweet") or about)
