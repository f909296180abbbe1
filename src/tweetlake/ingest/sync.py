"""Bringing in what is new in every table of posts in a database."""

import re
import tempfile
import warnings
from collections.abc import Callable, Collection
from contextlib import ExitStack

import pyarrow as pa

from tweetlake.errors import LoadWarning, SourceError
from tweetlake.ingest.ledger import latest_bookmarks, saved_cursor
from tweetlake.ingest.report import RESULT
from tweetlake.query.snapshot import Snapshot
from tweetlake.sources.mysql.catalog import DatabaseTable, read_catalog
from tweetlake.sources.mysql.changes import compare, is_unchanged, saved_state
from tweetlake.sources.mysql.moving import Spool, lock_databases, move
from tweetlake.sources.mysql.server import Address, connect
from tweetlake.sources.mysql.table_source import TableSource

_RESULT = RESULT.append(pa.field("moved", pa.int64()))


def sync(
    url: str, move_to: str | None, snapshot: Snapshot | None, load: Callable[[str, TableSource], pa.Table]
) -> pa.Table:
    """Loads what is new in each table of posts, and returns a row for each table that had something."""
    address, archive_address = Address.parse(url), Address.parse(move_to) if move_to else None
    bookmarks = latest_bookmarks(snapshot) if snapshot else {}
    known = {source: (collection, bookmark) for (collection, source), bookmark in bookmarks.items()}
    taken = set(snapshot.manifest.collections) if snapshot else set()
    results = []
    with ExitStack() as connections:
        connection = connections.enter_context(connect(address))
        archive = connections.enter_context(connect(archive_address)) if archive_address else None
        if archive:
            lock_databases(connection, archive)
        archived = read_catalog(archive) if archive else {}
        for table in _tables_of_posts(read_catalog(connection), address):
            source = TableSource(address, table)
            # A table keeps the collection that it was last loaded into, also after `rename`.
            collection, bookmark = known.get(source.name) or (_new_name(table, taken), None)
            state = saved_state(saved_cursor(bookmark))
            with tempfile.TemporaryFile() as file:
                spool = Spool(file)
                if archive and table.is_archive:
                    source.on_rows = spool.add
                elif is_unchanged(table, state) or (bookmark and compare(connection, table, state)[0] == []):
                    continue
                (row,) = load(collection, source).to_pylist()
                if archive and spool and not row["problem"]:
                    row["moved"] = move(spool, table, connection, archive, archived.get(table.name))
            if archive and table.bin:
                warnings.warn(f"{source.name} was read but not moved: it is a DMI-TCAT bin.", LoadWarning, stacklevel=3)
            if row["records"] or row["problem"]:
                taken.add(collection)
                results.append(row)
    return pa.Table.from_pylist(results, _RESULT)


def _tables_of_posts(catalog: dict[str, DatabaseTable], address: Address) -> list[DatabaseTable]:
    tables = [
        table for table in catalog.values() if (table.is_archive or table.bin) and address.table in (None, table.name)
    ]
    if not tables:
        raise SourceError(f"{address.name(address.table)} has no yourTwapperKeeper archives or DMI-TCAT bins.")
    return sorted(tables, key=lambda table: (len(table.name), table.name))


def _new_name(table: DatabaseTable, taken: Collection[str]) -> str:
    """A bin's name or an archive's keyword, in a form that a query takes without quotes."""
    name = re.sub(r"[^\w-]+", "-", table.bin or table.about.get("keyword") or "").strip("-") or table.name
    while name in taken:
        name = f"{name}-{table.about.get('number') or 2}"
    return name
