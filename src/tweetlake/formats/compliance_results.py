"""The results of Twitter's batch compliance jobs, which do not say whether their id is a tweet's or an account's."""

from datetime import UTC, datetime, timedelta

from tweetlake.formats import twitter_v2
from tweetlake.formats.batch import Batch
from tweetlake.formats.json_values import Id, Members, Shape, decode_as, id_text
from tweetlake.model import notices
from tweetlake.text.times import last_snowflake_at, parse_time, snowflake_time

_TWEET, _ACCOUNT = "", notices.ACCOUNT
# For each reason, the kind of notice about a tweet and about an account.
_KINDS = {
    "protected": {_TWEET: notices.PROTECT, _ACCOUNT: notices.USER_PROTECT},
    "scrub_geo": {_TWEET: notices.SCRUB_GEO, _ACCOUNT: notices.SCRUB_GEO},
    "edited": {_TWEET: notices.TWEET_EDIT},
    "tweet_edited": {_TWEET: notices.TWEET_EDIT},
}
_GONE = {_TWEET: notices.DELETE, _ACCOUNT: notices.USER_DELETE}

# Tweets and accounts were once numbered by two counters. Until each time, accounts stayed below the number, and
# from that time on tweets were above it. The numbers leave a margin.
_COUNTERS = (
    (datetime(2007, 6, 1, tzinfo=UTC), 15_000_000),
    (datetime(2008, 1, 1, tzinfo=UTC), 20_000_000),
    (datetime(2009, 1, 1, tzinfo=UTC), 300_000_000),
    (datetime(2010, 11, 5, tzinfo=UTC), 300_000_000),
)
_LAST_COUNTED_ACCOUNT = 5_000_000_000
_ACCOUNT_SNOWFLAKES_FROM = datetime(2016, 1, 1, tzinfo=UTC)


class _Result(Shape):
    id: Id = None
    action: str = ""
    reason: str = ""
    created_at: str = ""
    redacted_at: str = ""


def claims(members: Members) -> bool:
    return members.keys() >= {"id", "action", "reason"} and "text" not in members


def decode(record: bytes, members: Members, batch: Batch) -> None:
    result = decode_as(_Result, record)
    number, at = id_text(result.id) or "", parse_time(result.redacted_at)
    kinds = _KINDS.get(result.reason) or _KINDS.get(result.action) or (_GONE if result.action == "delete" else {})
    prefixes = [prefix for prefix in _owners(number, result.created_at) if prefix in kinds]
    if not prefixes:
        batch.notice("compliance", None, record, twitter_v2.NAME, at)
    for place, prefix in enumerate(prefixes):
        kind = kinds[prefix]
        up_to = last_snowflake_at(at) if (kind, prefix) == (notices.SCRUB_GEO, _ACCOUNT) else None
        if place == 0:
            batch.notice(kind, prefix + number, record, twitter_v2.NAME, at, up_to)
        else:
            batch.remark(kind, record, prefix + number, at, up_to)


def _owners(number: str, created_at: str) -> tuple[str, ...]:
    """What an id may belong to, the likelier first. It is both only for a snowflake, which the two never share."""
    if not (number.isascii() and number.isdigit() and len(number) < 20):
        return ()
    stated = parse_time(created_at)
    # Results give a tweet's time with milliseconds and `Z`, and an account's as `2013-06-04T16:25:04+00:00`.
    by_spelling = (_ACCOUNT, _TWEET) if "." not in created_at and "+" in created_at else (_TWEET, _ACCOUNT)
    if implied := snowflake_time(number):
        is_exact = stated and stated.microsecond and abs(implied - stated) < timedelta(milliseconds=1)
        return (_TWEET,) if is_exact or implied < _ACCOUNT_SNOWFLAKES_FROM else by_spelling
    if int(number) > _LAST_COUNTED_ACCOUNT:
        return (_TWEET,)
    if stated is None:
        return ()
    if any(stated < time and int(number) > bound for time, bound in _COUNTERS):
        return (_TWEET,)
    if stated >= _COUNTERS[-1][0] or any(stated >= time and int(number) <= bound for time, bound in _COUNTERS):
        return (_ACCOUNT,)
    return by_spelling[:1]
