"""CSV and TSV, with quotes as spreadsheets write them or with MySQL's backslashes."""

import csv
import io
import re
from collections import deque
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any, NamedTuple

from tweetlake.errors import SourceError
from tweetlake.formats.chunks import peek
from tweetlake.formats.piece import MAX_RECORD_BYTES, Piece
from tweetlake.formats.read_options import ReadOptions
from tweetlake.formats.stream import Stream
from tweetlake.formats.tables import mysql_text
from tweetlake.formats.tables.layouts import YTK_COLUMNS
from tweetlake.formats.tables.pieces import TITLE_ROWS, Record, Table, header_score, split_table, with_header
from tweetlake.formats.tables.text_lines import Utf8, lines_of

_SAMPLE_BYTES = 256 << 10
_CR_ALONE = re.compile(rb"[^\r\n]*\r[^\n\t]")
_QUOTED_CELL = re.compile(r'(?:^|\t)"(?:[^"\t]*""|[^"\t]*\n|[^"\n]*\t[^"\n]*"(?:\t|\r?$))', re.MULTILINE)
_LONE_QUOTE = re.compile(r'[^\t\n"]"[^\t\r\n"]')
_MYSQL_ESCAPE = re.compile(r"\\[\\\t\n]")
_DELIMITERS = ",\t;|"
# SPACED is QUOTED with a space after each delimiter.
QUOTED, SPACED, PLAIN, MYSQL = "quoted", "spaced", "plain", "mysql"
# `--exact` quotes the first name of the header alone, which no CSV reader notices.
_EXACT_EXPORT = re.compile(rb'"\w+",\w')


class Dialect(NamedTuple):
    delimiter: str
    style: str

    def cells(self, record: bytes, width: int) -> list[Any]:
        # A row with stray quotes is accepted only if its line is whole.
        line = record if self.style == MYSQL else record + b"\n"
        found = next(_records(io.BytesIO(line), self, Utf8("é".encode()), width), (0, None, []))[2]
        return [] if isinstance(found, str) else list(found)


def recognises(head: bytes) -> bool:
    return b"\0" not in head[:64] and not head.startswith((b"%PDF", b"\xd0\xcf\x11\xe0", b"\x89PNG", b"\xff\xd8"))


def split(stream: Stream) -> Iterator[Piece]:
    sample, stream.chunks = peek(stream.chunks, _SAMPLE_BYTES)
    sample = sample[:_SAMPLE_BYTES]
    if _CR_ALONE.match(sample) and sample.count(b"\r") > sample.count(b"\n") and b"\r\n" not in sample:
        # Excel for the Mac ended lines with CR alone.
        sample, stream.chunks = sample.replace(b"\r", b"\n"), (chunk.replace(b"\r", b"\n") for chunk in stream.chunks)
    dialect, width = _dialect_of(sample, stream.options)
    # Only a file that is known to be a table is refused for its encoding.
    decoder = Utf8(sample if width else "é".encode())
    header, records = with_header(_records(lines_of(stream.reader()), dialect, decoder, width), stream.options)
    table = Table(header, _in_one_order(header, records), dialect._asdict(), guarded=not _EXACT_EXPORT.match(sample))
    yield from split_table(stream, table, start=stream.position)


def _dialect_of(sample: bytes, options: ReadOptions) -> tuple[Dialect, int]:
    """Guesses a sample's dialect, and returns it with the header's width, or 0 if there is no header.

    The delimiter is the one that shows a header, and the style the one under which most rows fit it.
    """

    def rows(dialect: Dialect, count: int) -> list[Any]:
        records = _records(io.BytesIO(sample), dialect, Utf8("é".encode()), 0, may_be_cut=True)
        return [row for _, _, row in islice(records, count)]

    def best_header(dialect: Dialect) -> tuple[int, int]:
        found = [
            (header_score(row, options), len(row)) for row in rows(dialect, TITLE_ROWS) if not isinstance(row, str)
        ]
        return max(found, default=(0, 0))

    headers = {
        Dialect(delimiter, style): (0, 0)
        for delimiter in _DELIMITERS
        if delimiter == "," or delimiter.encode() in sample
        for style in (QUOTED, MYSQL)
    }
    headers = {dialect: best_header(dialect) for dialect in headers if dialect.style == QUOTED or b"\\" in sample}
    best = max(headers, key=headers.__getitem__)
    score, width = headers[best]
    styles = _likely_styles(sample.decode(errors="replace"), best.delimiter, width)

    def misfits(style: str) -> int:
        found = rows(Dialect(best.delimiter, style), 500)
        # The sample may end in mid-row.
        whole = found[:-1] if len(sample) == _SAMPLE_BYTES else found
        return sum(isinstance(row, str) or len(row) != width for row in whole)

    return Dialect(best.delimiter, min(styles, key=misfits)), width if score else 0


def _likely_styles(text: str, delimiter: str, width: int) -> list[str]:
    """Lists the possible quoting styles, likeliest first, since a sample's rows often fit several."""
    is_ytk = width == len(YTK_COLUMNS) and "twitter-s" in text
    escaped = [MYSQL] if (is_ytk or "\\" in text) and mysql_text.could_be_escaped(text) else []
    if delimiter != "\t":
        names = text.lstrip().partition("\n")[0].split(delimiter)
        if (len(names) >= width > 1 and all(name[:1] == " " for name in names[1:])) or (
            text.startswith('"twitter-s') and '", "' in text
        ):
            return [*escaped, SPACED] if is_ytk else [SPACED, *escaped]
        return [*escaped, QUOTED] if is_ytk and '\\"' in text else [QUOTED, *escaped]
    # A writer that quotes cells doubles every quote inside one, and has no other reason to put a break in one.
    is_quoted = text.lstrip().startswith('"') or (_QUOTED_CELL.search(text) and not _LONE_QUOTE.search(text))
    if is_quoted and not (is_ytk and escaped and _MYSQL_ESCAPE.search(text)):
        return [QUOTED, *escaped]
    return [*escaped, PLAIN, QUOTED] if is_ytk else [PLAIN, *escaped, QUOTED]


def _records(
    lines: Iterable[bytes], dialect: Dialect, utf8: Utf8, width: int, may_be_cut: bool = False
) -> Iterator[Record]:
    delimiter, style = dialect
    numbered = enumerate(lines, 1)
    # Lines that an unclosed quote had swallowed, to be read again.
    again: deque[tuple[int, bytes]] = deque()
    blank = f'{delimiter} \t\r\n"\x1a'.encode()

    def following() -> tuple[int, bytes] | None:
        return again.popleft() if again else next(numbered, None)

    # Most rows are whole in one line, and one reader serves them all.
    one_line: list[str] = []
    whole_lines = _reader(iter(one_line.pop, None), dialect)
    while item := again.popleft() if again else next(numbered, None):
        number, line = item
        if line[0] in blank and not line.strip(blank):
            continue
        row: list[Any] | str
        if style == MYSQL:
            row_lines, size = [line], len(line)
            while (
                b"\\" in row_lines[-1][-3:]
                and mysql_text.continues(row_lines[-1])
                and size < MAX_RECORD_BYTES
                and (item := following())
            ):
                row_lines.append(item[1])
                size += len(item[1])
            line = b"".join(row_lines)
            record = _without_ending(line)
            row = mysql_text.outfile_cells(utf8.decode(record, number), delimiter, width)
        elif style == PLAIN or (style == QUOTED and b'"' not in line):
            record = _without_ending(line)
            row = utf8.decode(record, number).split(delimiter) if width != 1 else [utf8.decode(record, number)]
        elif row := _row_in(utf8.decode(line, number), one_line, whole_lines):
            record = _without_ending(line)
        else:
            taken = [item]
            row = _quoted_row(taken, following, dialect, utf8)
            if isinstance(row, str) or (len(taken) > 1 and _has_swallowed_rows(taken, row, dialect, width)):
                again.extendleft(reversed(taken[1:]))
                del taken[1:]
                # Some writers quote nothing, and a text may still start with a quote.
                plain = utf8.decode(_without_ending(line), number).split(delimiter)
                row = plain if len(plain) == width and line.endswith(b"\n") else "a quoted cell is not closed properly"
            line = b"".join(taken_line for _, taken_line in taken)
            record = _without_ending(line)
        yield number, record, row
        if not line.endswith(b"\n") and (isinstance(row, str) or len(row) < width) and not may_be_cut and number > 1:
            raise SourceError("is cut short: it ends in the middle of a row")


def _has_swallowed_rows(lines: list[tuple[int, bytes]], row: list[Any], dialect: Dialect, width: int) -> bool:
    """Whether a quote that spans lines is a stray one, which another has happened to close."""
    if len(row) < width:
        return lines[-1][1].endswith(b"\n")
    return dialect.delimiter == "\t" and width > 1 and all(line.count(b"\t") == width - 1 for _, line in lines)


def _in_one_order(header: tuple[str, ...], records: Iterator[Record]) -> Iterator[Record]:
    names = set(header)
    for record in records:
        row = record[2]
        if row[0] in names and len(names) > 1 and set(row) == names and tuple(row[: len(header)]) != header:
            raise SourceError(
                f"has its columns in another order from line {record[0]} on, and was read up to there. Split it"
            )
        yield record


def _quoted_row(taken: list[tuple[int, bytes]], following: Any, dialect: Dialect, utf8: Utf8) -> list[Any] | str:
    """Reads one row that starts with the line in `taken`, and adds the further lines that it needs."""

    def texts() -> Iterator[str]:
        yield utf8.decode(taken[0][1], taken[0][0])
        while item := following():
            taken.append(item)
            yield utf8.decode(item[1], item[0])

    try:
        return next(_reader(texts(), dialect))
    except csv.Error as error:
        return str(error)


def _row_in(line: str, waiting: list[str], reader: Iterator[list[str]]) -> list[str]:
    """The cells of a line, from a reader that pops `waiting`. Empty if the line is not a whole, valid row."""
    waiting.append(line)
    try:
        return next(reader)
    except (csv.Error, IndexError):
        return []


def _reader(lines: Iterator[str], dialect: Dialect) -> Iterator[list[str]]:
    return csv.reader(lines, delimiter=dialect.delimiter, strict=True, skipinitialspace=dialect.style == SPACED)


def _without_ending(line: bytes) -> bytes:
    return line.removesuffix(b"\n").removesuffix(b"\r")
