"""Finding the new rows of a table that has no key, and in which old tweets may arrive late.

The server counts and sums hashes of each day's rows, and only days that differ from last time are read. The sums are
taken before the rows are, so a row that arrives in between is read now or next time, and never missed.
"""

from collections import Counter

import msgspec

from tweetlake.sources.mysql.catalog import DatabaseTable
from tweetlake.sources.mysql.server import Connection, quoted

# Searches fill in at most the last week or two. Older days are summed in blocks, which keeps the state small.
_RECENT_DAYS = 16
_BLOCK_DAYS = 32


class State(msgspec.Struct):
    stamp: str | None = None
    # Days from this one on are summed one by one. Earlier ones count under the first day of their block.
    first_recent: int = 0
    sums: dict[int, str] = {}


def saved_state(cursor: str | None) -> State:
    return msgspec.json.decode(cursor, type=State) if cursor else State()


def is_unchanged(table: DatabaseTable, state: State) -> bool:
    return table.stamp is not None and table.stamp == state.stamp


def compare(connection: Connection, table: DatabaseTable, before: State) -> tuple[list[int] | None, State]:
    """The days to read, or None for all of them, and the state to save once they are committed."""
    digest = f"CAST(CONV(LEFT(MD5({table.row()}), 15), 16, 10) AS UNSIGNED)"
    rows = connection.query(f"SELECT {table.day}, CAST(SUM({digest} + 1) AS CHAR) FROM {quoted(table.name)} GROUP BY 1")
    days = {int(day): int(total) for day, total in rows}
    now = _sums(days, before.first_recent)
    changed = [day for day in days if before.sums.get(key := _key(day, before.first_recent)) != now[key]]
    # Counted among the days that have rows, so that one wrong date in the future does not make all others old.
    first_recent = min(sorted(days)[-_RECENT_DAYS:], default=0) // _BLOCK_DAYS * _BLOCK_DAYS
    return None if changed and len(changed) == len(days) else changed, State(
        table.stamp, first_recent, _sums(days, first_recent)
    )


def _key(day: int, first_recent: int) -> int:
    return day if day >= first_recent else day // _BLOCK_DAYS * _BLOCK_DAYS


def _sums(days: dict[int, int], first_recent: int) -> dict[int, str]:
    sums: Counter[int] = Counter()
    for day, total in days.items():
        sums[_key(day, first_recent)] += total
    return {key: f"{total % 2**64:x}" for key, total in sums.items()}
