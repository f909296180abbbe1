"""Times as sources write them, and as tweet ids imply them."""

from datetime import UTC, datetime, timedelta
from email.utils import parsedate_to_datetime

import pyarrow as pa
import pyarrow.compute as pc

from tweetlake.post import TIME

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_SNOWFLAKE_EPOCH_MS = 1288834974657
# Ids up to this one were counted out, and say nothing about time.
_LAST_SEQUENTIAL_ID = 29700859247
_API_V1 = "%a %b %d %H:%M:%S %z %Y"
# Whatever the time zone, times between these stay within the years that Python can show.
_EARLIEST, _LATEST = datetime(2, 1, 1, tzinfo=UTC), datetime(9998, 1, 1, tzinfo=UTC)


def parse_times(texts: pa.Array) -> pa.Array:
    """Texts as UTC times, null where they are not times."""
    times = pc.strptime(texts, _API_V1, "us", error_is_null=True).cast(TIME)
    if times.null_count > texts.null_count:
        others = pc.if_else(times.is_null(), texts, None)
        try:
            parsed = others.cast(TIME)
        except pa.ArrowInvalid:
            parsed = pa.array([parse_time(text) if text else None for text in others.to_pylist()], TIME)
        times = pc.coalesce(times, parsed)
    return pc.if_else(pc.and_(pc.greater(times, _EARLIEST), pc.less(times, _LATEST)), times, None)


def parse_time(text: str) -> datetime | None:
    """ISO 8601, API v1.1's form or that of e-mail. A time without an offset is in UTC."""
    for parse in (datetime.fromisoformat, lambda text: datetime.strptime(text, _API_V1), parsedate_to_datetime):
        try:
            time = parse(text.strip())
            return time.astimezone(UTC) if time.tzinfo else time.replace(tzinfo=UTC)
        except (ValueError, OverflowError):
            continue
    return None


def snowflake_time(tweet_id: str | None) -> datetime | None:
    if not (tweet_id and tweet_id.isascii() and tweet_id.isdigit() and len(tweet_id) < 20):
        return None
    number = int(tweet_id)
    if number <= _LAST_SEQUENTIAL_ID:
        return None
    return _EPOCH + timedelta(milliseconds=(number >> 22) + _SNOWFLAKE_EPOCH_MS)
