"""Moving a table's rows from the collecting database to the archive database, once a lake has them.

The tables have no key and MyISAM has no transactions, so a row is known by its hash. While a move runs, the archive
has a marker for it. A run that finds the marker leaves out the rows that the interrupted one had already copied.
"""

import hashlib
import os
import pickle
import re
from collections import Counter
from collections.abc import Iterator
from typing import IO

from tweetlake.errors import SourceError, UsageError
from tweetlake.sources.mysql.catalog import DatabaseTable
from tweetlake.sources.mysql.server import Connection, quoted

_MARKERS = "tweetlake_moves"
# The smallest default of max_allowed_packet is 4 MiB, and one row may come on top of this.
_STATEMENT_BYTES = 1 << 20
_LOCK_SECONDS = 3600


class Spool:
    """The rows that a load has read, kept in a file until the load has committed them."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file, self._runs = file, 0

    def __bool__(self) -> bool:
        return bool(self._runs)

    def add(self, rows: list[bytes]) -> None:
        pickle.dump(rows, self._file)
        self._runs += 1

    def __iter__(self) -> Iterator[bytes]:
        self._file.seek(0)
        for _ in range(self._runs):
            yield from pickle.load(self._file)


def lock_databases(source: Connection, archive: Connection) -> None:
    """Locks both databases for a move.

    This waits for any other move, and so also for a statement that a killed one has left running on a server.
    """
    probe = f"tweetlake {os.urandom(8).hex()}"
    source.query("SELECT GET_LOCK(CONCAT(%s, MD5(DATABASE())), 0)", [probe])
    if archive.query("SELECT IS_USED_LOCK(CONCAT(%s, MD5(DATABASE())))", [probe]) != [(None,)]:
        raise UsageError("--move-to names the database that is being read. Name another.")
    for connection in (source, archive):
        if connection.query("SELECT GET_LOCK(CONCAT('tweetlake move ', MD5(DATABASE())), %s)", [_LOCK_SECONDS]) != [
            (1,)
        ]:
            raise SourceError("Another move has been running for an hour. Let it end, then run this one again.")
    archive.query(f"CREATE TABLE IF NOT EXISTS {_MARKERS} (name VARBINARY(255) PRIMARY KEY)")


def move(
    rows: Spool, table: DatabaseTable, source: Connection, archive: Connection, existing: DatabaseTable | None
) -> int:
    """Copies the spooled rows to the archive and deletes them from the source. Returns how many were deleted."""
    name = quoted(table.name)
    if existing is None:
        definition: str = source.query(f"SHOW CREATE TABLE {name}")[0][1]
        archive.query(re.sub(r" AUTO_INCREMENT=\d+", "", definition))
    elif not set(table.columns) <= set(existing.columns):
        raise SourceError(
            f"The archive's table {table.name} has other columns or character sets, so nothing was moved."
        )
    copied: Counter[bytes] = Counter()
    if archive.query(f"SELECT 1 FROM {_MARKERS} WHERE name = %s", [table.name]):
        wanted = set(map(_hash, rows))
        for hashes in archive.stream(f"SELECT UNHEX(MD5({table.row()})) FROM {name}", 10_000):
            copied.update(found for found in hashes if found in wanted)
    archive.query(f"REPLACE INTO {_MARKERS} VALUES (%s)", [table.name])

    def not_yet_copied() -> Iterator[bytes]:
        for row in rows:
            if copied and copied[found := _hash(row)] > 0:
                copied[found] -= 1
            else:
                yield row

    # With a binary connection the server stores the bytes as they are, whatever the columns' character sets.
    archive.query("SET NAMES binary")
    _insert(archive, f"INSERT INTO {name} ({', '.join(map(quoted, table.names))}) VALUES ", not_yet_copied())
    archive.query("SET NAMES utf8mb4")

    source.query("CREATE TEMPORARY TABLE tweetlake_moved (hash BINARY(16) PRIMARY KEY) ENGINE = InnoDB")
    _insert(
        source, "INSERT IGNORE INTO tweetlake_moved VALUES ", (b"(0x%b)" % _hash(row).hex().encode() for row in rows)
    )
    source.query(f"DELETE {name} FROM {name} STRAIGHT_JOIN tweetlake_moved ON hash = UNHEX(MD5({table.row()}))")
    moved: int = source.query("SELECT ROW_COUNT()")[0][0]
    source.query("DROP TEMPORARY TABLE tweetlake_moved")
    archive.query(f"DELETE FROM {_MARKERS} WHERE name = %s", [table.name])
    return moved


def _hash(row: bytes) -> bytes:
    return hashlib.md5(row, usedforsecurity=False).digest()


def _insert(connection: Connection, start: str, tuples: Iterator[bytes]) -> None:
    waiting: list[bytes] = []
    size = 0
    for values in tuples:
        waiting.append(values)
        if (size := size + len(values)) >= _STATEMENT_BYTES:
            connection.query(start.encode() + b",".join(waiting))
            waiting, size = [], 0
    if waiting:
        connection.query(start.encode() + b",".join(waiting))
