"""One table of a server as a source."""

import pickle
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import msgspec

from tweetlake.errors import SourceError, UsageError, suggest
from tweetlake.formats.batch import Batch
from tweetlake.formats.piece import Piece
from tweetlake.formats.read_options import ReadOptions
from tweetlake.formats.tables.columns import match_columns, row_context
from tweetlake.formats.tables.mysql_text import tuple_cells
from tweetlake.formats.tables.pieces import add_records
from tweetlake.sources.files import NO_FINGERPRINT, End, Read
from tweetlake.sources.mysql.catalog import DatabaseTable, read_catalog
from tweetlake.sources.mysql.changes import compare, is_unchanged, saved_state
from tweetlake.sources.mysql.server import Address, connect, quoted

_PIECE_ROWS = 2048
# A byte of a row takes about this many times the work of a byte of JSON.
_WORK_PER_BYTE = 8
_USUAL_ROW_BYTES = 400


@dataclass
class TableSource:
    address: Address
    table: DatabaseTable
    # Called with each batch of rows as it is read. If it is set, the whole table is read, new or not.
    on_rows: Callable[[list[bytes]], None] | None = None

    @classmethod
    def at(cls, url: str) -> "TableSource":
        address = Address.parse(url)
        if not address.table:
            raise UsageError("Name the table, as in mysql://HOST/DATABASE?table=z_312. To read them all, use `sync`.")
        with connect(address) as connection:
            tables = read_catalog(connection)
        if address.table not in tables:
            raise SourceError(f"{address.name()} has no table '{address.table}'. {suggest(address.table, tables)}")
        return cls(address, tables[address.table])

    @property
    def name(self) -> str:
        return self.address.name(self.table.name)

    @property
    def estimated_bytes(self) -> int | None:
        return int(self.table.stamp.split()[0]) * _USUAL_ROW_BYTES * _WORK_PER_BYTE if self.table.stamp else None

    def events(self, options: ReadOptions, cursor: str | None) -> Iterator[Read | End]:
        """Yields the new rows as pieces and then an `End`, or nothing if no row is new."""
        try:
            yield from self._read(options, cursor)
        except SourceError as error:
            yield End(NO_FINGERPRINT, f"could not be read to its end: {error}")

    def _read(self, options: ReadOptions, cursor: str | None) -> Iterator[Read | End]:
        table, state = self.table, saved_state(cursor)
        if not self.on_rows and is_unchanged(table, state):
            return
        header = (*table.names, *(["urls_expanded"] if table.links_table else []))
        if "text" not in match_columns(header, options.columns).places:
            raise SourceError("none of its columns is known as the text; name it with --column text=NAME")
        with connect(self.address) as connection:
            days, state = (None, saved_state(None)) if self.on_rows else compare(connection, table, state)
            if days == []:
                return
            condition = "" if days is None else f" WHERE {table.day} IN ({', '.join(map(str, days))})"
            statement = f"SELECT {table.row(with_links=True)} FROM {quoted(table.name)}{condition}"
            line = 0
            for rows in connection.stream(statement, _PIECE_ROWS):
                if self.on_rows:
                    self.on_rows(rows)
                yield Read(Piece(_decode, pickle.dumps(rows), None, (table, header, options, line)), NO_FINGERPRINT)
                line += len(rows)
        if line:
            yield End(NO_FINGERPRINT, cursor=msgspec.json.encode(state).decode())


def _decode(
    data: bytes, batch: Batch, table: DatabaseTable, header: tuple[str, ...], options: ReadOptions, first: int
) -> int:
    records = [(line, row, tuple_cells(row)) for line, row in enumerate(pickle.loads(data), first + 1)]
    if any(column.name == "text" and column.charset in ("utf8", "utf8mb3") for column in table.columns):
        batch.note("keeps its text in three-byte utf8", "so the server may have cut posts at their first emoji")
    context = row_context(header, {"style": "sql"}, options.columns)
    return add_records(records, batch, header, options, context, False, table.about)
