"""Times as sources write them, and as tweet ids imply them."""

from contextlib import suppress
from datetime import UTC, datetime, timedelta
from email.utils import parsedate_to_datetime

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tweetlake.model.post import TIME

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_SNOWFLAKE_EPOCH_MS = 1288834974657
# Ids up to this one were sequential, and say nothing about time.
_LAST_SEQUENTIAL_ID = 29700859247
_HIGHEST_ID = 2**63 - 1
_API_V1 = "%a %b %d %H:%M:%S %z %Y"
_MONTHS = np.zeros((256, 7), np.uint8)
for _number, _name in enumerate(b"Jan Feb Mar Apr May Jun Jul Aug Sep Oct Nov Dec".split(), 1):
    _MONTHS[_name[1] + _name[2]] = list(b"%b-%02d-" % (_name, _number))
# Whatever the time zone, times between these stay within the years that Python can show.
_EARLIEST, _LATEST = datetime(2, 1, 1, tzinfo=UTC), datetime(9998, 1, 1, tzinfo=UTC)


def parse_times(texts: pa.Array) -> pa.Array:
    """Texts as UTC times, null where they are not times."""
    with suppress(pa.ArrowInvalid):
        if pc.all(pc.and_(pc.ascii_is_decimal(texts), pc.equal(pc.binary_length(texts), 10))).as_py():
            return texts.cast(pa.int64()).cast(pa.timestamp("s", "UTC")).cast(TIME)
        return _in_range(_v1_as_iso(texts).cast(TIME))
    times = pc.strptime(texts, _API_V1, "us", error_is_null=True).cast(TIME)
    if times.null_count > texts.null_count:
        others = pc.if_else(times.is_null(), texts, None)
        try:
            parsed = others.cast(TIME)
        except pa.ArrowInvalid:
            parsed = pa.array([parse_time(text) if text else None for text in others.to_pylist()], TIME)
        times = pc.coalesce(times, parsed)
    return _in_range(times)


def _v1_as_iso(texts: pa.Array) -> pa.Array:
    """Moves the characters of v1.1 times into ISO order, which parses five times faster than `strptime`."""
    fixed = texts.cast(pa.binary(30))
    if texts.null_count or not len(texts):
        return texts
    v1 = np.frombuffer(fixed.buffers()[1], np.uint8, 30 * len(texts), 30 * fixed.offset).reshape(-1, 30)
    iso = np.empty((len(v1), 24), np.uint8)
    iso[:, :4], iso[:, 8:19], iso[:, 19:] = v1[:, 26:], v1[:, 8:19], v1[:, 20:25]
    # The second and third letters of a month's name have a sum of their own.
    name_and_number = _MONTHS.take(v1[:, 5] + v1[:, 6], axis=0)
    iso[:, 4:8] = np.where(name_and_number[:, [0, 1, 2, 2]] == v1[:, [4, 5, 6, 6]], name_and_number[:, 3:], 0)
    return pa.Array.from_buffers(pa.binary(24), len(iso), [None, pa.py_buffer(iso)]).cast(pa.string())


def _in_range(times: pa.Array) -> pa.Array:
    return pc.if_else(pc.and_(pc.greater(times, _EARLIEST), pc.less(times, _LATEST)), times, None)


def is_unix_time(text: str) -> bool:
    return len(text) == 10 and text.isdigit() and text.isascii()


def parse_time(text: str) -> datetime | None:
    """Parses Unix seconds, ISO 8601, API v1.1's form or that of e-mail. A time without an offset is in UTC."""
    if is_unix_time(text):
        return datetime.fromtimestamp(int(text), UTC)
    for parse in (datetime.fromisoformat, lambda text: datetime.strptime(text, _API_V1), parsedate_to_datetime):
        try:
            time = parse(text.strip())
            return time.astimezone(UTC) if time.tzinfo else time.replace(tzinfo=UTC)
        except (ValueError, OverflowError):
            continue
    return None


def parse_event_time(text: str) -> datetime | None:
    """Parses the time of a stream's event, which may also be in Unix milliseconds."""
    if len(text) == 13 and text.isdigit() and text.isascii():
        return from_microseconds(1000 * int(text))
    return parse_time(text)


def from_microseconds(count: int | None) -> datetime | None:
    return _EPOCH + timedelta(microseconds=count) if count and count < 10**17 else None


def snowflake_time(tweet_id: str | None) -> datetime | None:
    milliseconds = snowflake_milliseconds(tweet_id)
    return _EPOCH + timedelta(milliseconds=milliseconds) if milliseconds else None


def snowflake_milliseconds(tweet_id: str | None) -> int | None:
    """The Unix time that an id implies."""
    if not (tweet_id and tweet_id.isascii() and tweet_id.isdigit() and len(tweet_id) < 20):
        return None
    number = int(tweet_id)
    return (number >> 22) + _SNOWFLAKE_EPOCH_MS if number > _LAST_SEQUENTIAL_ID else None


def last_snowflake_at(time: datetime | None) -> int:
    """The highest id that a tweet made by then can have. Without a time, the highest of all."""
    if time is None:
        return _HIGHEST_ID
    milliseconds = (time - _EPOCH) // timedelta(milliseconds=1) - _SNOWFLAKE_EPOCH_MS
    return min(max(((milliseconds + 1) << 22) - 1, _LAST_SEQUENTIAL_ID), _HIGHEST_ID)


def pause_asked(retry_after: str, usual: float, longest: float = 3600) -> float:
    """The seconds to wait by a `Retry-After` header, which has a number or a time."""
    from email.utils import parsedate_to_datetime

    try:
        is_number = retry_after.isdecimal()
        asked = (
            int(retry_after) if is_number else (parsedate_to_datetime(retry_after) - datetime.now(UTC)).total_seconds()
        )
    except (ValueError, TypeError):
        asked = usual
    return max(0, min(asked, longest))
