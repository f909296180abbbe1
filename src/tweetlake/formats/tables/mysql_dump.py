"""Files that mysqldump writes. Each table of posts is read, and the others are skipped."""

import re
from collections.abc import Iterator
from itertools import groupby
from typing import Any

from tweetlake.errors import SourceError
from tweetlake.formats.piece import Piece
from tweetlake.formats.stream import OtherKindError, Stream
from tweetlake.formats.tables.columns import known_names, match_columns
from tweetlake.formats.tables.layouts import OTHER, YTK_COLUMNS
from tweetlake.formats.tables.mysql_text import tuple_cells
from tweetlake.formats.tables.pieces import Record, Table, is_ytk_row, split_table
from tweetlake.formats.tables.text_lines import lines_of
from tweetlake.formats.tables.ytk_archives import about_archive, describing

_START = re.compile(rb"\s*(?:-- (?:MySQL|MariaDB|phpMyAdmin)|/\*M?![0-9]|(?:CREATE|DROP) TABLE|(?:INSERT|REPLACE) )")
_CREATE = re.compile(rb"CREATE TABLE (?:IF NOT EXISTS )?`([^`]+)`")
_COLUMN = re.compile(rb"\s+`([^`]+)` ")
_INSERT = re.compile(rb"(?:INSERT|REPLACE)(?: +\w+)*? +INTO +`?([^`\s(]+)`?\s*(?:\(([^)]*)\))?\s*VALUES\s*")
_TUPLE = re.compile(rb"[,\s]*(\((?:[^'()]++|'(?:[^'\\]++|\\.)*+')*+\))", re.DOTALL)
# DMI-TCAT keeps each tweet's tags and links in separate tables, some with a column `text`.
_CHILD_TABLE = re.compile(r".*_(?:hashtags|mentions|urls|media|places|withheld)")
# One statement is one line, and can be as long as the server's largest packet.
_LINE_BYTES = 256 << 20

_TableKey = tuple[str, tuple[str, ...]]


def recognises(head: bytes) -> bool:
    return bool(_START.match(head))


def split(stream: Stream) -> Iterator[Piece]:
    archives: dict[str, dict[str, Any]] = {}
    read = []
    for (name, header), rows in groupby(_rows(stream), key=lambda row: row[0]):
        records = (record for _, record in rows)
        if name == "archives" and "keyword" in header:
            described = (dict(zip(header, row, strict=False)) for _, _, row in records)
            archives = {f"z_{archive.get('id')}": archive for archive in described}
        elif _holds_posts(name, header, stream):
            read.append(name)
            for piece in split_table(stream, Table(header, records, {"style": "sql"}), name):
                piece.position = None
                yield piece
    if not read:
        raise OtherKindError("holds no posts: none of its tables has a column that is known as the text")
    if len(read) == 1 and read[0] in archives:
        yield describing(about_archive(archives[read[0]]))


def _holds_posts(name: str, header: tuple[str, ...], stream: Stream) -> bool:
    chosen = {column.lower() for _, column in stream.options.columns if column and not column.isdecimal()}
    if _CHILD_TABLE.fullmatch(name) or not chosen <= {column.lower() for column in header}:
        return False
    try:
        columns = match_columns(header, stream.options.columns)
    except SourceError:
        # A table with two candidates for the text and few other known columns is not a table of posts.
        if chosen or known_names(header, ()) > 3:
            raise
        return False
    return "text" in columns.places and (
        columns.layout is not OTHER or bool({"author", "author_id", "created_at"} & {*columns.places})
    )


def _rows(stream: Stream) -> Iterator[tuple[_TableKey, Record]]:
    created: dict[str, list[str]] = {}
    defining: list[str] | None = None
    key: _TableKey | None = None
    is_finished = not re.search(rb"-- (?:MySQL|MariaDB) dump", stream.head[:200])
    for number, line in enumerate(lines_of(stream.reader(), _LINE_BYTES), 1):
        start = 0
        if insert := _INSERT.match(line):
            name = insert[1].decode(errors="replace")
            listed = (
                [column.strip(" `") for column in insert[2].decode(errors="replace").split(",")] if insert[2] else None
            )
            key, start = (name, tuple(listed or created.get(name, []))), insert.end()
        elif create := _CREATE.match(line):
            key, defining = None, created.setdefault(create[1].decode(errors="replace"), [])
            defining.clear()
        elif defining is not None:
            column = _COLUMN.match(line)
            defining += [column[1].decode(errors="replace")] if column else []
            defining = None if line.startswith(b")") else defining
        is_finished |= line.startswith(b"-- Dump completed")
        if key is None:
            continue
        while found := _TUPLE.match(line, start):
            row, start = tuple_cells(found[1]), found.end()
            if not key[1] and is_ytk_row(row):
                key = key[0], YTK_COLUMNS
            yield key, (number, found[1], row)
        if (rest := line[start:].strip(b", \t\r\n")) and rest != b";":
            yield key, (number, rest[: 1 << 20], "not a row of an INSERT statement")
        if rest.endswith(b";"):
            key = None
    if key is not None or not is_finished:
        raise SourceError("is cut short: the dump is not complete")
