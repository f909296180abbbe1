"""From the rows of any table file to pieces: finding the header, deciding the date order, and packing rows."""

import io
import pickle
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import Any, NamedTuple

import msgspec

from tweetlake.errors import SourceError
from tweetlake.formats.batch import Batch
from tweetlake.formats.chunks import CHUNK_BYTES, take, until_break
from tweetlake.formats.piece import Piece
from tweetlake.formats.read_options import ReadOptions
from tweetlake.formats.stream import OtherKindError, Stream
from tweetlake.formats.tables import cells, dates
from tweetlake.formats.tables.columns import Columns, known_names, match_columns, row_context
from tweetlake.formats.tables.layouts import YTK, YTK_COLUMNS
from tweetlake.formats.tables.rows import RowReader
from tweetlake.text.times import is_unix_time, snowflake_time

# A record's line, its bytes, and its cells or why they cannot be read. Without bytes, it is kept as a JSON object.
Record = tuple[int, bytes | None, Sequence[Any] | str]

# How many rows may stand above the header.
TITLE_ROWS = 30
# How many rows are searched for a date that shows whether the day or the month comes first.
_DATE_ROWS = 200_000
_PIECE_ROWS = 2048
_YTK_TABLE = re.compile(r"(?<![A-Za-z0-9])z_([0-9]{1,9})(?![0-9])")


class Table(NamedTuple):
    header: tuple[str, ...]
    records: Iterator[Record]
    # What is needed, besides the header, to split a record's bytes into cells again.
    dialect: dict[str, Any] | None = None
    guarded: bool = False


def is_ytk_row(row: Sequence[Any]) -> bool:
    if len(row) < len(YTK_COLUMNS) or any(row[len(YTK_COLUMNS) :]):
        return False
    is_bare = len(row) == len(YTK_COLUMNS)
    return row[0] in ("twitter-search", "twitter-stream") or (
        is_bare and is_unix_time(str(row[13])) and str(row[4]).isdigit()
    )


def header_score(row: Sequence[Any] | str, options: ReadOptions) -> int:
    if isinstance(row, str):
        return 0
    return len(YTK_COLUMNS) if is_ytk_row(row) else known_names(row, options.columns)


def with_header(records: Iterator[Record], options: ReadOptions) -> tuple[tuple[str, ...], Iterator[Record]]:
    """Finds the header below any title. yourTwapperKeeper's rows are known without one."""
    first, records = take(records, TITLE_ROWS)
    rows = [[] if isinstance(row, str) else row for _, _, row in first]
    if not any(rows):
        next(records, None)
        raise OtherKindError("holds no posts: it has no rows")
    scores = [header_score(row, options) for row in rows]
    place = scores.index(max(scores)) if max(scores) else max(range(len(rows)), key=lambda n: sum(map(bool, rows[n])))
    filled = [sum(cell not in (None, "") for cell in row) for row in rows]
    if scores[place] == 1 and any(count >= filled[place] > 1 for count in filled[:place]):
        # A known column name below full rows is no header, but a post that happens to say that word.
        raise OtherKindError("holds no posts: it has no header that names its columns. Add one")
    if is_ytk_row(rows[place]):
        named = [n for n in range(place) if "archivesource" in str(rows[n]).lower()]
        if not named:
            return YTK_COLUMNS, chain(first, records)
        place = named[0]
    header = [cells.as_written("" if cell is None else cell).strip() for cell in rows[place]]
    while len(header) > 1 and not header[-1]:
        header.pop()
    return tuple(header), chain(first[place + 1 :], records)


def split_table(stream: Stream, table: Table, name: str | None = None, start: int = 0) -> Iterator[Piece]:
    """Splits a table into pieces. A piece's position is the number of records up to its end."""
    columns = match_columns(table.header, stream.options.columns)
    if "text" not in columns.places:
        if len(table.header) < 2 or not known_names(table.header, ()):
            raise OtherKindError("holds no posts: it is of no known format (if it is a table, add --column text=NAME)")
        names = ", ".join(table.header[:12])[:200]
        raise OtherKindError(
            f"holds no posts: none of its columns ({names}) is known as the text. Name it with --column text=NAME"
        )
    errors: list[SourceError] = []
    order, records = _date_order(columns, until_break(table.records, errors), stream.options)
    options = stream.options._replace(date_order=order)
    number = _YTK_TABLE.findall(name or stream.name) if columns.layout is YTK else []
    about = {"number": int(number[-1])} if number else {}
    context = row_context(table.header, table.dialect, options.columns)
    # MessagePack is faster, but keeps the types of cells only where all are text.
    pack, unpack = (msgspec.msgpack.encode, _from_msgpack) if table.dialect else (_pickled, pickle.loads)
    arguments = unpack, table.header, options, context, table.guarded, about
    position, runs = start, _runs(islice(records, start, None))
    run = next(runs, [])
    while following := next(runs, []):
        position += len(run)
        yield Piece(_decode, pack(run), position, arguments)
        run = following
    # The last row may be unfinished, so a later load reads the last piece again.
    yield Piece(_decode, pack(run), None, arguments)
    if errors:
        raise errors[0]


def _from_msgpack(data: bytes) -> Any:
    return msgspec.msgpack.decode(data)


def _pickled(run: list[Record]) -> bytes:
    pickler = pickle.Pickler(file := io.BytesIO(), pickle.HIGHEST_PROTOCOL)
    # Pickle's memo of repeated cells would take longer than splitting the row did.
    pickler.fast = True
    pickler.dump(run)
    return file.getvalue()


def _runs(records: Iterator[Record]) -> Iterator[list[Record]]:
    """Groups records into runs of about a chunk's size.

    A short last run joins the one before, since rounded ids show only among many rows.
    """
    run: list[Record] = []
    ready: list[Record] = []
    while some := list(islice(records, 64)):
        run += some
        if len(run) >= _PIECE_ROWS or len(some[0][1] or b"") * len(run) >= CHUNK_BYTES:
            if ready:
                yield ready
            ready, run = run, []
    if ready or run:
        yield ready + run


def _date_order(
    columns: Columns, records: Iterator[Record], options: ReadOptions
) -> tuple[str | None, Iterator[Record]]:
    if options.date_order or "created_at" not in columns.places:
        return options.date_order, records
    seen: list[Record] = []
    doubtful = None
    while len(seen) < _DATE_ROWS and (some := list(islice(records, 200))):
        seen += some
        rows = [(line, row) for line, _, row in some if not isinstance(row, str) and len(row) >= len(columns.header)]
        dated = [(line, row) for line, row in rows if dates.needs_order(row[columns.places["created_at"]])]
        if not dated and len(seen) == len(some):
            break
        values = [(line, row[columns.places["created_at"]], _implied_time(columns, row)) for line, row in dated]
        if order := dates.order_shown_by(value[1:] for value in values):
            return order, chain(seen, records)
        doubtful = doubtful or next((value for value in values if dates.is_ambiguous(value[1])), None)
    if doubtful:
        raise SourceError(
            f"has dates that could put the day or the month first, such as '{doubtful[1]}' on line {doubtful[0]}. "
            "Add --date-order dmy or --date-order mdy"
        )
    return None, chain(seen, records)


def _implied_time(columns: Columns, row: Sequence[Any]) -> Any:
    text = str(row[columns.places["id"]]) if "id" in columns.places else ""
    return snowflake_time(text) if len(text) > cells.SAFE_DIGITS else None


def _decode(data: bytes, batch: Batch, unpack: Callable[[bytes], Any], *arguments: Any) -> int:
    return add_records(unpack(data), batch, *arguments)


def add_records(
    records: Sequence[Record],
    batch: Batch,
    header: tuple[str, ...],
    options: ReadOptions,
    context: bytes | None,
    guarded: bool,
    about: dict[str, Any],
) -> int:
    columns, width = match_columns(header, options.columns), len(header)
    whole = [row for _, _, row in records if not isinstance(row, str) and len(row) >= width]
    reader = RowReader(columns, options.date_order, whole, guarded)
    batch.findings.columns, batch.findings.about = str(columns), about
    text_place = columns.places["text"]
    for line, raw, row in records:
        batch.line = line - 1
        if raw is None:
            raw = msgspec.json.encode(dict(zip(header, row, strict=False)), enc_hook=str)
        if isinstance(row, str):
            batch.reject(row, raw)
        elif len(row) != width and (len(row) < width or any(row[width:])):
            batch.reject(f"the row has {len(row)} cells, and the table has {width} columns", raw)
        # Files that were concatenated repeat their header.
        elif row[text_place] != header[text_place] or width == 1 or tuple(row[1:width]) != header[1:]:
            reader.add(row, raw, context, batch)
    # No lines are counted here, since each record carries its line number.
    return 0


def numbered(rows: Iterable[Sequence[Any]], first_line: int = 1) -> Iterator[Record]:
    """Numbers the rows of a file that has no lines, and skips blank ones."""
    return (
        (line, None, row) for line, row in enumerate(rows, first_line) if any(cell not in (None, "") for cell in row)
    )
