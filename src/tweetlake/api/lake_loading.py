"""The methods of a lake that bring posts in, and that take a load back."""

import os
from collections.abc import Callable, Iterable, Mapping
from datetime import UTC
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from tweetlake.api.lake_base import LakeBase, PathName
from tweetlake.errors import UsageError
from tweetlake.query.select import select
from tweetlake.query.syntax import parse

if TYPE_CHECKING:
    import threading

    from tweetlake.formats.read_options import ReadOptions
    from tweetlake.ingest.load import LoadStatus, Plan


class Loading(LakeBase):
    def load(
        self,
        collection: str | None = None,
        sources: PathName | Iterable[PathName] = (),
        *,
        each: PathName | None = None,
        column: Mapping[str, str] | None = None,
        date_order: str | None = None,
        encoding: str | None = None,
        engine: Any = None,
        master: str | None = None,
        workers: int | None = None,
        progress: "Callable[[LoadStatus], None] | None" = None,
    ) -> pa.Table:
        """Loads files, folders, `-` or `mysql://…?table=`. Returns a row for each source, with every record counted.

        `each` names a folder instead, and makes a collection of each file or subfolder in it. For tables, `column`
        says which column holds a value, as in `{"text": "Tweet"}`. A source that is cut short or holds no posts has a
        `problem` in its row, and gives a `LoadWarning`. `engine` is `spark`, with `master`, or a SparkSession.
        """
        from tweetlake.runtime.spark import spark_for
        from tweetlake.sources.files import find_collections
        from tweetlake.sources.options import named_sources, read_options

        options = read_options(column or {}, date_order, encoding)
        plan: Plan
        if each is not None and collection is None and not sources:
            plan = find_collections(each, self.path)
        elif each is not None or collection is None:
            raise UsageError("Give a collection and its sources, or only a folder for --each.")
        else:
            plan = {
                collection: named_sources([sources] if isinstance(sources, str | os.PathLike) else sources, self.path)
            }
        with spark_for(engine, master) as spark:
            return self._load(plan, options, workers, progress, spark)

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
        from tweetlake.formats.read_options import ReadOptions
        from tweetlake.ingest.sync import sync

        snapshot = self._latest() if self.exists() else None
        return sync(
            url, move_to, snapshot, lambda name, table: self._load({name: [table]}, ReadOptions(), workers, progress)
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

        from tweetlake.analysis.search import search
        from tweetlake.formats.read_options import ReadOptions
        from tweetlake.ingest.follow import REMEMBERED_STATUSES, live_source, status_aliases
        from tweetlake.ingest.load import Load

        source = live_source(service, server, tag, stop := stop or threading.Event())
        load = Load(
            self._folder, {collection: [source]}, ReadOptions(), progress or (lambda status: None), self._snapshot
        )
        aliases: dict[str, str] = {}
        if service == "mastodon" and self.exists():
            statuses = select(self._latest(), query := parse("platform:mastodon"), UTC, None)
            for batch in search(statuses, query, "newest", REMEMBERED_STATUSES, ["id", "source", "raw"]):
                aliases = status_aliases(batch.to_pylist(), source.name) | aliases
        result = load.follow(stop, match, aliases)
        self._after_load()
        return result

    def undo(self, collection: str, *, load: int | None = None, dry_run: bool = False) -> pa.Table:
        """Takes back the collection's latest load, but only if its number is `load`, when given. `load, posts`."""
        from tweetlake.ingest.undo import latest_load, undo
        from tweetlake.write.transaction import open_transaction

        if dry_run:
            return latest_load(self._latest(), collection)
        with open_transaction(self._folder, self._latest()) as transaction:
            return undo(transaction, collection, load)

    def _load(
        self,
        plan: "Plan",
        options: "ReadOptions",
        workers: int | None,
        progress: "Callable[[LoadStatus], None] | None",
        spark: Any = None,
    ) -> pa.Table:
        from tweetlake.ingest.load import Load

        report = progress or (lambda status: None)
        if spark:
            from tweetlake.ingest.spark_load import load_on_spark

            result = pa.concat_tables(load_on_spark(spark, self._folder, *own, options, report) for own in plan.items())
        else:
            previous = self._latest() if self.exists() else None
            result = Load(self._folder, plan, options, report, previous).run(workers)
        self._after_load()
        return result

    def _after_load(self) -> None:
        """What the lake already knows about posts holds for those that come later, and the other way round."""
        if not self.exists():
            return
        if self._latest().manifest.tables.get("notices"):
            from tweetlake.write.locations import hide_scrubbed_locations
            from tweetlake.write.status_deletions import hide_deleted_statuses

            hide_deleted_statuses(self._latest())
            hide_scrubbed_locations(self._latest())
        if "label" in self._latest().manifest.enriched:
            from tweetlake.coding.labels import label_new_copies

            label_new_copies(self._latest)
