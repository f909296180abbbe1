"""Hours, days, weeks, months and years in a time zone."""

from datetime import UTC, date, datetime, time, tzinfo
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from tweetlake.errors import UsageError, check_choice
from tweetlake.query.zones import from_microseconds, to_microseconds
from tweetlake.runtime.arrays import Ints, Numbers

# NumPy's name for the unit that each period is counted in, and how many of them it spans.
_UNITS = {"hour": ("h", 1), "day": ("D", 1), "week": ("D", 7), "month": ("M", 1), "year": ("Y", 1)}
_HOUR = 3_600_000_000
# More than a century of hours. Only a wrong date in a source comes near it.
MAX_PERIODS = 1_000_000


class Periods(NamedTuple):
    # In microseconds, with the end of the last period after the starts.
    bounds: Ints
    labels: pa.Array


def check_period(by: str) -> None:
    check_choice("period", by, _UNITS)


def periods(by: str, first: int, last: int, zone: tzinfo) -> Periods:
    """The periods from the one that holds `first` to the one that holds `last`. Weeks start on Monday."""
    unit, step = _UNITS[by]
    local_first, local_last = (from_microseconds(moment, zone).replace(tzinfo=None) for moment in (first, last))
    start = np.datetime64(local_first).astype(f"M8[{unit}]") - (local_first.weekday() if by == "week" else 0)
    count = int((np.datetime64(local_last).astype(f"M8[{unit}]") - start).astype(np.int64)) // step + 1
    if count > MAX_PERIODS:
        raise UsageError(f"The posts span more than {MAX_PERIODS:,} {by}s. Add since: and until:, or count by day.")
    if by == "hour" and zone is not UTC:
        return _local_hours(first, last, zone)
    starts = start + np.arange(count + 1) * step
    if zone is UTC:
        bounds = starts.astype("M8[us]").view(np.int64)
    else:
        days: list[date] = starts.astype("M8[D]").tolist()
        bounds = np.array([to_microseconds(datetime.combine(day, time(), zone)) for day in days])
    return Periods(bounds, _labels(starts[:-1], by))


def _labels(starts: Numbers, by: str) -> pa.Array:
    # Every label has the same length, so the bytes become an Arrow array without a step for each.
    # Given exactly the room that a year needs, NumPy writes a NUL over its last digit.
    texts = starts.astype("S32").astype(f"S{len(str(starts[0]))}")
    texts = np.char.add(texts, b":00:00Z") if by == "hour" else texts
    offsets = np.arange(len(texts) + 1, dtype=np.int32) * texts.itemsize
    return pa.Array.from_buffers(pa.string(), len(texts), [None, pa.py_buffer(offsets), pa.py_buffer(texts.tobytes())])


def _local_hours(first: int, last: int, zone: tzinfo) -> Periods:
    """Steps through real time, since the clock repeats and skips hours. Labels carry the offset to tell them apart."""
    bounds: list[int] = []
    labels: list[str] = []
    moment = first
    while True:
        local = from_microseconds(moment, zone)
        past_the_hour = (local.minute * 60 + local.second) * 10**6 + local.microsecond
        # A clock change of half an hour starts a short hour.
        bounds.append(moment if bounds else moment - past_the_hour)
        if moment > last:
            return Periods(np.array(bounds), pa.array(labels))
        labels.append(local.replace(minute=0, second=0, microsecond=0).isoformat())
        moment += _HOUR - past_the_hour
