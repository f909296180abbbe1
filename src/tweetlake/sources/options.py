"""From what a user says about sources, and about how to read them, to what a load takes."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from tweetlake.errors import UsageError, check_choice
from tweetlake.formats.read_options import ReadOptions
from tweetlake.formats.tables.columns import CHOOSABLE
from tweetlake.formats.tables.dates import DATE_ORDERS
from tweetlake.runtime.frames import is_frame
from tweetlake.runtime.object_stores import is_url
from tweetlake.sources.files import LiveSource, Source, find_sources
from tweetlake.sources.mysql.server import is_address
from tweetlake.sources.mysql.table_source import TableSource


def named_sources(given: Any, lake: Path) -> list[Source | LiveSource]:
    """`given` is a name or a table, or several of them."""
    names = [given] if isinstance(given, str | os.PathLike) or is_frame(given) else given
    sources: list[Source | LiveSource] = []
    for name in names:
        if is_frame(name):
            from tweetlake.sources.frames import FrameSource

            sources.append(FrameSource.of(name))
        elif not isinstance(name, str | os.PathLike):
            raise UsageError(
                f"A source is a name or a pandas, Polars or Arrow table, and a {type(name).__name__} is not."
            )
        elif is_address(name):
            sources.append(TableSource.at(str(name)))
        elif is_url(str(name)):
            from tweetlake.sources.objects import find_objects

            sources += find_objects(str(name))
        elif "://" in str(name):
            # The name is not repeated, since it may hold a password.
            raise UsageError("A source is a file, a folder, - or an address that starts with s3:// or mysql://.")
        else:
            sources += find_sources([name], lake)
    return sources


def read_options(columns: Mapping[str, str], date_order: str | None, encoding: str | None) -> ReadOptions:
    for name in columns:
        check_choice("column of a post named", name, [*CHOOSABLE, "link", "entities", "references", "protected"])
    if date_order is not None:
        check_choice("date order", date_order, DATE_ORDERS)
    try:
        "".encode(encoding or "utf-8")
    except LookupError:
        raise UsageError(f"There is no encoding '{encoding}'. Usual ones are cp1252, latin-1 and mac-roman.") from None
    return ReadOptions(tuple(sorted((name, str(column)) for name, column in columns.items())), date_order, encoding)
