"""Formats that installed packages add, through the entry points `tweetlake.formats`."""

from functools import cache
from importlib.metadata import entry_points
from typing import Any


@cache
def installed_formats(test: str) -> list[Any]:
    """The installed formats that have the function `test`: `recognises` for files, `claims` for JSON records."""
    formats = [point.load() for point in sorted(entry_points(group="tweetlake.formats"), key=lambda point: point.name)]
    return [found for found in formats if hasattr(found, test)]
