"""Checking what a user says about how to read sources."""

from collections.abc import Mapping

from tweetlake.errors import UsageError, check_choice
from tweetlake.sources.stream import ReadOptions
from tweetlake.sources.tables.columns import CHOOSABLE
from tweetlake.sources.tables.dates import DATE_ORDERS


def read_options(columns: Mapping[str, str], date_order: str | None, encoding: str | None) -> ReadOptions:
    for name in columns:
        check_choice("column of a post named", name, [*CHOOSABLE, "link", "entities", "references"])
    if date_order is not None:
        check_choice("date order", date_order, DATE_ORDERS)
    try:
        "".encode(encoding or "utf-8")
    except LookupError:
        raise UsageError(f"There is no encoding '{encoding}'. Usual ones are cp1252, latin-1 and mac-roman.") from None
    return ReadOptions(tuple(sorted((name, str(column)) for name, column in columns.items())), date_order, encoding)
