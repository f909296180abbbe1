"""Time zones, and times as the microseconds that indexes hold."""

import re
from datetime import UTC, datetime, timedelta, tzinfo

from tweetlake.errors import QueryError, UsageError, suggest

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MICROSECOND = timedelta(microseconds=1)


def zone_named(name: str | None) -> tzinfo:
    if name is None or name.upper() in ("UTC", "Z"):
        return UTC
    from zoneinfo import ZoneInfo, available_timezones

    try:
        if re.fullmatch(r"[+-]\d\d:\d\d", name):
            return datetime.strptime(name, "%z").tzinfo or UTC
        return ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        raise UsageError(f"There is no time zone '{name}'. {suggest(name, available_timezones())}") from None


def time_span(text: str, zone: tzinfo) -> tuple[int, int]:
    """The first and last microsecond of a year, month or day. Both are the same for a time."""
    if text.endswith("_UTC"):
        text = text.removesuffix("_UTC") + "Z"
    is_date = re.fullmatch(r"\d{4}(-\d\d){0,2}", text)
    try:
        first = datetime.fromisoformat(f"{text}-01-01"[:10] if is_date else text)
    except ValueError:
        raise QueryError("needs a date or a time, as in 2012-10-29 or 2012-10-29T06:00") from None
    last = first = first if first.tzinfo else first.replace(tzinfo=zone)
    if is_date:
        from calendar import monthrange

        month = 12 if len(text) == 4 else first.month
        day = first.day if len(text) == 10 else monthrange(first.year, month)[1]
        last = first.replace(month=month, day=day, hour=23, minute=59, second=59, microsecond=999_999, fold=1)
    return to_microseconds(first), to_microseconds(last)


def to_microseconds(time: datetime) -> int:
    return (time - _EPOCH) // _MICROSECOND


def from_microseconds(microseconds: int, zone: tzinfo) -> datetime:
    return (_EPOCH + timedelta(microseconds=microseconds)).astimezone(zone)
