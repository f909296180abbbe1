"""Formats that installed packages add, through the entry points `tweetlake.formats`."""

from functools import cache
from importlib.metadata import entry_points
from typing import Any


@cache
def installed_formats(test: str) -> list[Any]:
    """Those that have this function: `recognises` for a kind of file, `claims` for a kind of JSON record."""
    formats = [point.load() for point in sorted(entry_points(group="tweetlake.formats"), key=lambda point: point.name)]
    return [found for found in formats if hasattr(found, test)]
