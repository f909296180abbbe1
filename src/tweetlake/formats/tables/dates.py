"""Times as tables write them. A time without an offset is in UTC."""

import re
import warnings
from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta, tzinfo
from typing import Any

from tweetlake.formats.tables.cells import label
from tweetlake.text.times import parse_time, snowflake_milliseconds

DATE_ORDERS = ("dmy", "mdy")
_NUMERIC = re.compile(r"(\d\d?)([/.-])(\d\d?)\2(\d{4}|\d\d)\b")
# The commonest form, which is tried first.
_ISO = re.compile(r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d(?:\.\d{1,6})?(?:Z|\+00:00)?")
_CLOCK = re.compile(r",? ?(\d\d?):(\d\d)(?::(\d\d))? ?([AaPp][Mm])?")
_GROUPED_UNIX_TIME = re.compile(r"\d(?:[,.\s]\d{3}){3}")
_NUMBER = re.compile(r"[0-9]{5,19}(?:[.,][0-9]+)?")
# The forms of API v1.1 and of e-mail, with their offset.
_STANDARD = re.compile(r"[A-Za-z]{3},? .* [+-]\d{4}( \d{4})?$")
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_SPREADSHEET_EPOCH = datetime(1899, 12, 30, tzinfo=UTC)
_NO_YEAR = datetime(1, 1, 1)


def needs_order(value: Any) -> bool:
    return isinstance(value, str) and bool(_NUMERIC.match(value.lstrip()))


def order_shown_by(values: Iterable[tuple[Any, datetime | None]]) -> str | None:
    """The order of day and month, if a date proves it: by a number above 12, or by the time in its tweet's id."""
    for value, implied in values:
        if match := _NUMERIC.match(str(value).lstrip()):
            first, second = int(match[1]), int(match[3])
            if (first > 12) != (second > 12):
                return "dmy" if first > 12 else "mdy"
            if implied and first != second and {first, second} == {implied.day, implied.month}:
                return "dmy" if first == implied.day else "mdy"
    return None


def is_ambiguous(value: Any) -> bool:
    match = _NUMERIC.match(str(value).lstrip())
    return bool(match and int(match[1]) != int(match[3]))


def read_time(value: Any, order: str | None, zone: str | None = None) -> datetime | None:
    """Reads a cell as a time. `zone` applies to a time without an offset.

    Raises ValueError if the cell holds something, but not a time.
    """
    try:
        time = _read(value, order)
        return time and (time.astimezone(UTC) if time.tzinfo else time.replace(tzinfo=_zone(zone)).astimezone(UTC))
    except OverflowError as error:
        raise ValueError(value) from error


def time_text(value: Any, order: str | None) -> str | None:
    """A cell's time as text that a batch can parse."""
    if isinstance(value, str) and _STANDARD.match(value):
        return value
    time = read_time(value, order)
    return time.isoformat() if time else None


def corrected_by_id(time: datetime, post_id: str | None) -> datetime:
    """Corrects a time that was written in a local zone, using the time in the tweet's id.

    Such a time differs from the id's by whole quarters of an hour.
    """
    if not (implied := snowflake_milliseconds(post_id)) or not (time.hour or time.minute):
        return time
    quarters, seconds = divmod(round(implied / 1000 - time.timestamp(), 3) + 1, 900)
    # A table may have left out the seconds.
    is_same_clock = seconds < (3 if time.second else 61)
    return time + timedelta(minutes=15 * quarters) if is_same_clock and 0 < abs(quarters) <= 14 * 4 else time


def _zone(name: str | None) -> tzinfo:
    """Reads a zone from its offset. Names are ignored, since they are often the author's zone, not the time's."""
    is_offset = name and re.fullmatch(r"[+-]\d\d:?\d\d", name)
    return (datetime.strptime(name or "", "%z").tzinfo if is_offset else None) or UTC


def _read(value: Any, order: str | None) -> datetime | None:
    if type(value) is str and _ISO.fullmatch(value):
        with suppress(ValueError):
            return datetime.fromisoformat(value)
    if isinstance(value, date):
        return value if isinstance(value, datetime) else datetime(value.year, value.month, value.day)
    text = label(value)
    if text is None or text == "0" or text.startswith("0000-00-00"):
        return None
    if len(text) > 80:
        raise ValueError(text)
    if _GROUPED_UNIX_TIME.fullmatch(text):
        text = re.sub(r"\D", "", text)
    if _NUMBER.fullmatch(text) and not (text.isdigit() and len(text) in (8, 14)):
        return _from_number(float(text.replace(",", ".")))
    if match := _NUMERIC.match(text):
        if (order := order or order_shown_by([(text, None)])) is None and is_ambiguous(text):
            raise ValueError(text)
        day, month = (match[1], match[3]) if order == "dmy" else (match[3], match[1])
        day_text, rest = (
            f"{match[4] if len(match[4]) == 4 else '20' + match[4]}-{month:0>2}-{day:0>2}",
            text[match.end() :],
        )
        if not (clock := _CLOCK.fullmatch(rest)):
            return _read(day_text + rest, order)
        hour = int(clock[1])
        if clock[4]:
            hour = hour % 12 + (12 if clock[4].lower() == "pm" else 0)
        return datetime.fromisoformat(day_text).replace(hour=hour, minute=int(clock[2]), second=int(clock[3] or 0))
    text = text.removesuffix(" UTC")
    with suppress(ValueError):
        return datetime.fromisoformat(text)
    return (parse_time(text) if _STANDARD.match(text) else None) or _loosely(text)


def _from_number(number: float) -> datetime:
    if number < 100_000:
        return _SPREADSHEET_EPOCH + timedelta(seconds=round(number * 86400))
    # Seconds, or thousandths, millionths or billionths of them: only one gives a year in which posts were made.
    while number > 1e11:
        number /= 1000
    return _EPOCH + timedelta(seconds=number)


def _loosely(text: str) -> datetime:
    from dateutil import parser

    def offset(name: str | None, seconds: int | None) -> int | None:
        # An abbreviation such as CST names several zones, and dateutil would use the machine's.
        if seconds is None and name:
            raise ValueError(text)
        return seconds

    # dateutil reads GMT+2 the POSIX way, as two hours behind.
    text = re.sub(r"\b(?:GMT|UTC)(?=[+-])", "", text)
    with warnings.catch_warnings(action="ignore"):
        time = parser.parse(text, default=_NO_YEAR, tzinfos=offset)
    if time.year == _NO_YEAR.year:
        raise ValueError(text)
    return time
