"""A lake: loading posts into it, and asking about them."""

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from datetime import UTC
from pathlib import Path
from typing import TYPE_CHECKING

import pyarrow as pa

from tweetlake.errors import UsageError, check_choice
from tweetlake.query.select import select
from tweetlake.query.snapshot import Snapshot
from tweetlake.query.syntax import parse
from tweetlake.selection import Selection, check_limit
from tweetlake.store.folder import MARKER, Folder

if TYPE_CHECKING:
    import threading

    from tweetlake.changes.load import LoadStatus
    from tweetlake.sources.files import LiveSource, Source
    from tweetlake.sources.stream import ReadOptions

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
        collection: str | None = None,
        sources: PathName | Iterable[PathName] = (),
        *,
        each: PathName | None = None,
        column: Mapping[str, str] | None = None,
        date_order: str | None = None,
        encoding: str | None = None,
        workers: int | None = None,
        progress: "Callable[[LoadStatus], None] | None" = None,
    ) -> pa.Table:
        """Loads files, folders, `-` or `mysql://…?table=`. Returns a row for each source, with every record counted.

        `each` names a folder instead, and makes a collection of each file or subfolder in it. For tables, `column`
        says which column holds a value, as in `{"text": "Tweet"}`. A source that is cut short or holds no posts has a
        `problem` in its row, and gives a `LoadWarning`.
        """
        from tweetlake.sources.files import find_collections
        from tweetlake.sources.options import named_sources, read_options

        options = read_options(column or {}, date_order, encoding)
        if each is not None and collection is None and not sources:
            plan = find_collections(each, self.path)
            return pa.concat_tables(self._load(name, found, options, workers, progress) for name, found in plan.items())
        if each is not None or collection is None:
            raise UsageError("Give a collection and its sources, or only a folder for --each.")
        names = [sources] if isinstance(sources, str | os.PathLike) else sources
        return self._load(collection, named_sources(names, self.path), options, workers, progress)

    def sync(
        self,
        url: str,
        *,
        move_to: str | None = None,
        workers: int | None = None,
        progress: "Callable[[LoadStatus], None] | None" = None,
    ) -> pa.Table:
        """Brings in what is new in a database's yourTwapperKeeper archives and DMI-TCAT bins, each as a collection.

        With `move_to`, another database, rows are then copied there and deleted from the first. Returns a row as
        `load` does for each table that had something new, with `moved`.
        """
        from tweetlake.changes.sync import sync
        from tweetlake.sources.stream import ReadOptions

        snapshot = self._latest() if self.exists() else None
        return sync(
            url, move_to, snapshot, lambda name, table: self._load(name, [table], ReadOptions(), workers, progress)
        )

    def follow(
        self,
        collection: str,
        service: str,
        *,
        server: str | None = None,
        tag: str | None = None,
        match: str | None = None,
        stop: "threading.Event | None" = None,
        progress: "Callable[[LoadStatus], None] | None" = None,
    ) -> pa.Table:
        """Keeps the posts that match from `bluesky`, `mastodon` or `-` (JSON lines), until `stop` is set."""
        import threading

        from tweetlake.changes.follow import REMEMBERED_STATUSES, live_source, status_aliases
        from tweetlake.changes.load import Load
        from tweetlake.sources.stream import ReadOptions

        source = live_source(service, server, tag, stop := stop or threading.Event())
        load = Load(
            self._folder, collection, [source], ReadOptions(), progress or (lambda status: None), self._snapshot
        )
        aliases: dict[str, str] = {}
        if service == "mastodon" and self.exists():
            recent = self.select("platform:mastodon").batches(
                sort="newest", columns=["id", "source", "raw"], limit=REMEMBERED_STATUSES
            )
            for batch in recent:
                aliases = status_aliases(batch.to_pylist(), source.name) | aliases
        return load.follow(stop, match, aliases)

    def describe(
        self,
        collection: str,
        *,
        keyword: str | None = None,
        number: int | None = None,
        category: str | None = None,
        description: str | None = None,
    ) -> pa.Table:
        """Sets the details that are given, and returns `collection, keyword, number, category, description`."""
        from tweetlake.analysis.accounts import details

        given = {"keyword": keyword, "number": number, "category": category, "description": description}
        if number is not None and not 0 <= number < 2**63:
            raise UsageError(f"A collection's number is a whole number from 0, and {number} is not.")
        if changed := {name: value for name, value in given.items() if value is not None}:
            from tweetlake.changes.change import changing
            from tweetlake.changes.describe import describe

            with changing(self._folder, self._latest()) as change:
                describe(change, collection, changed)
        snapshot = self._latest()
        check_choice("collection", collection, snapshot.manifest.collections)
        return pa.table({"collection": [collection], **details(snapshot, [collection])})

    def rename(self, old: str, new: str) -> pa.Table:
        """Gives a collection another name, and returns what `describe` does."""
        from tweetlake.changes.change import changing
        from tweetlake.changes.describe import rename

        with changing(self._folder, self._latest()) as change:
            rename(change, old, new)
        return self.describe(new)

    def select(self, query: str = "", *, as_of: int | None = None, tz: str | None = None) -> Selection:
        """The posts that match. `tz` is the zone of the query's dates and of periods."""
        return Selection(self._latest, query, as_of, tz)

    def collections(self, *, as_of: int | None = None, limit: int | None = None) -> pa.Table:
        """`collection, posts, first, last`, and the details that `describe` keeps."""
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

    def _load(
        self,
        collection: str,
        sources: "Sequence[Source | LiveSource]",
        options: "ReadOptions",
        workers: int | None,
        progress: "Callable[[LoadStatus], None] | None",
    ) -> pa.Table:
        from tweetlake.changes.load import Load

        previous = self._latest() if self.exists() else None
        return Load(self._folder, collection, sources, options, progress or (lambda status: None), previous).run(
            workers
        )

    def _latest(self) -> Snapshot:
        snapshot = self._snapshot = Snapshot.latest(self._folder, self._snapshot)
        return snapshot


def _cut(table: pa.Table, limit: int | None) -> pa.Table:
    check_limit(limit)
    return table.slice(0, limit)
