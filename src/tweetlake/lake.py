"""A lake: loading posts into it, and asking about them."""

import os
from collections.abc import Callable, Iterable
from datetime import UTC
from pathlib import Path
from typing import TYPE_CHECKING

import pyarrow as pa

from tweetlake.errors import UsageError
from tweetlake.query.select import select
from tweetlake.query.snapshot import Snapshot
from tweetlake.query.syntax import parse
from tweetlake.selection import Selection, check_limit
from tweetlake.store.folder import MARKER, Folder

if TYPE_CHECKING:
    from tweetlake.changes.load import LoadStatus

PathName = str | os.PathLike[str]

# Each method imports what it needs, since a whole command may take less time than importing it all.


class Lake:
    """The lake at `path`, else at `$TWEETLAKE_LAKE`, else at `./lake`. The first load creates it."""

    def __init__(self, path: PathName | None = None) -> None:
        name = os.fspath(path or os.environ.get("TWEETLAKE_LAKE") or "lake")
        if "://" in name:
            raise UsageError("A lake is a folder on this machine. Object stores are not supported.")
        self.path = Path(name).expanduser().absolute()
        self._folder = Folder(self.path)
        self._snapshot: Snapshot | None = None

    def __repr__(self) -> str:
        return f"Lake({str(self.path)!r})"

    def exists(self) -> bool:
        return (self.path / MARKER).exists()

    def load(
        self,
        collection: str,
        sources: PathName | Iterable[PathName],
        *,
        workers: int | None = None,
        progress: "Callable[[LoadStatus], None] | None" = None,
    ) -> pa.Table:
        """Loads files, folders or `-` (standard input). Returns a row for each source, with every record counted.

        A source that is cut short or holds no posts has a `problem` in its row, and gives a `LoadWarning`.
        """
        from tweetlake.changes.load import Load
        from tweetlake.sources.files import find_sources

        found = find_sources([sources] if isinstance(sources, str | os.PathLike) else sources, self.path)
        return Load(self._folder, collection, found, progress or (lambda status: None)).run(workers)

    def select(self, query: str = "", *, as_of: int | None = None, tz: str | None = None) -> Selection:
        """The posts that match. `tz` is the zone of the query's dates and of periods."""
        return Selection(self._latest, query, as_of, tz)

    def collections(self, *, as_of: int | None = None, limit: int | None = None) -> pa.Table:
        """`collection, posts, first, last`."""
        from tweetlake.analysis.accounts import collections

        return _cut(collections(select(self._latest(), parse(""), UTC, as_of, every_copy=True)), limit)

    def loads(self, collection: str | None = None, *, as_of: int | None = None, limit: int | None = None) -> pa.Table:
        """A row for each source of each load."""
        from tweetlake.analysis.accounts import loads

        return _cut(loads(self._latest(), collection, as_of), limit)

    def rejects(self, collection: str | None = None, *, as_of: int | None = None, limit: int | None = None) -> pa.Table:
        """`source, line, reason, record`: the records that could not be read."""
        from tweetlake.analysis.accounts import rejects

        return _cut(rejects(self._latest(), collection, as_of), limit)

    def sql(self, statement: str, *, as_of: int | None = None, limit: int | None = None) -> pa.Table:
        """Runs a DuckDB statement that only reads, over the view `posts`."""
        return self.sql_batches(statement, as_of=as_of, limit=limit).read_all()

    def sql_batches(
        self, statement: str, *, as_of: int | None = None, limit: int | None = None
    ) -> pa.RecordBatchReader:
        """As `sql`, but as a stream."""
        from tweetlake.analysis.sql import sql
        from tweetlake.export.streams import limited

        check_limit(limit)
        return limited(sql(select(self._latest(), parse(""), UTC, as_of), statement), limit)

    def undo(self, collection: str, *, load: int | None = None, dry_run: bool = False) -> pa.Table:
        """Takes back the collection's latest load, but only if its number is `load`, when given. `load, posts`."""
        from tweetlake.changes.change import changing
        from tweetlake.changes.undo import latest_load, undo

        if dry_run:
            return latest_load(self._latest(), collection)
        with changing(self._folder, self._latest()) as change:
            return undo(change, collection, load)

    def compact(self) -> pa.Table:
        """Merges small segments and index files, and folds marks into columns. No answer changes."""
        from tweetlake.changes.change import changing
        from tweetlake.changes.compact import compact

        with changing(self._folder, self._latest()) as change:
            return compact(change)

    def _latest(self) -> Snapshot:
        snapshot = self._snapshot = Snapshot.latest(self._folder, self._snapshot)
        return snapshot


def _cut(table: pa.Table, limit: int | None) -> pa.Table:
    check_limit(limit)
    return table.slice(0, limit)
