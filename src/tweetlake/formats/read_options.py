"""The user's options for how to read a source."""

from typing import NamedTuple


class ReadOptions(NamedTuple):
    # Pairs of a post's column and the table's column that holds it.
    columns: tuple[tuple[str, str], ...] = ()
    date_order: str | None = None
    encoding: str | None = None
