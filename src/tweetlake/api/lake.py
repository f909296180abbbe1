"""A lake: bringing posts in, looking after them, and selecting them."""

import os
from collections.abc import Iterable, Mapping, Sequence
from contextlib import AbstractContextManager
from datetime import UTC
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from tweetlake.api.commands import command
from tweetlake.api.options import PathName
from tweetlake.api.selection import Confirm, Names, Selection
from tweetlake.query.open_lake import OpenLake
from tweetlake.query.select import check_citable, select
from tweetlake.query.syntax import parse
from tweetlake.query.zones import zone_named
from tweetlake.runtime.frames import Frame
from tweetlake.store.folder import Folder

if TYPE_CHECKING:
    import threading

    from tweetlake.ingest.commands import Progress
    from tweetlake.query.selected import Selected
    from tweetlake.query.snapshot import Snapshot
    from tweetlake.write.transaction import Transaction

# Each method imports its feature, since a whole command may take less time than importing them all.


class Lake:
    """The lake at `path`, else at `$TWEETLAKE_LAKE`, else at `./lake`. The first load creates it.

    With `conceal_deleted`, no question shows a deleted, private or hidden post, even as of an earlier step.
    """

    def __init__(self, path: PathName | None = None, *, conceal_deleted: bool = False) -> None:
        self._folder = Folder.named(os.fspath(path or os.environ.get("TWEETLAKE_LAKE") or "lake"))
        self._lake = OpenLake(self._folder, _upgrade, conceal_deleted)
        # For a lake in an object store, `path` is its folder in the cache.
        self.path, self.location = self._folder.root, self._folder.location

    def __repr__(self) -> str:
        return f"Lake({self.location!r})"

    def _repr_html_(self) -> str | None:
        from tweetlake.output.notebook import html_table

        if not self.exists():
            return None
        found = self.collections().select(["collection", "posts", "first", "last"])
        size = f"{len(self.select()):,} posts in {len(found):,} collection{'' if len(found) == 1 else 's'}"
        return html_table(f"The lake at {self.location}: {size}", found.slice(0, 20))

    def exists(self) -> bool:
        return self._folder.is_lake()

    def select(self, query: str = "", *, as_of: int | None = None, tz: str | None = None) -> Selection:
        """The posts that match. `tz` is the zone of the query's dates and of periods."""
        return Selection(self._lake, query, as_of, tz)

    @command("load")
    def load(
        self,
        collection: str | None = None,
        sources: PathName | Frame | Iterable[PathName | Frame] = (),
        *,
        each: PathName | None = None,
        column: Mapping[str, str] | None = None,
        date_order: str | None = None,
        encoding: str | None = None,
        engine: Any = None,
        master: str | None = None,
        workers: int | None = None,
        progress: "Progress | None" = None,
    ) -> pa.Table:
        """Loads files, folders, `-`, `mysql://…?table=`, or pandas, Polars or Arrow tables. Returns a row for each.

        `each` names a folder instead, and makes a collection of each file or subfolder in it. For tables, `column`
        says which column holds a value, as in `{"text": "Tweet"}`. A source that is cut short or holds no posts has a
        `problem` in its row, and gives a `LoadWarning`. `engine` is `spark`, with `master`, or a SparkSession.
        """
        from tweetlake.ingest.commands import load, plan_for
        from tweetlake.runtime.spark import spark_for
        from tweetlake.sources.options import read_options

        options = read_options(column or {}, date_order, encoding)
        plan = plan_for(self._lake, collection, sources, each)
        with spark_for(engine, master) as spark:
            return load(self._lake, plan, options, workers, progress, spark)

    @command("sync")
    def sync(
        self, url: str, *, move_to: str | None = None, workers: int | None = None, progress: "Progress | None" = None
    ) -> pa.Table:
        """Brings in what is new in a database's yourTwapperKeeper archives and DMI-TCAT bins, each as a collection.

        With `move_to`, another database, rows are then copied there and deleted from the first. Returns a row as
        `load` does for each table that had something new, with `moved`.
        """
        from tweetlake.ingest.commands import sync

        return sync(self._lake, url, move_to, workers, progress)

    @command("follow")
    def follow(
        self,
        collection: str,
        service: str,
        *,
        server: str | None = None,
        tag: str | None = None,
        match: str | None = None,
        stop: "threading.Event | None" = None,
        progress: "Progress | None" = None,
    ) -> pa.Table:
        """Keeps the posts that match from `bluesky`, `mastodon` or `-` (JSON lines), until `stop` is set."""
        from tweetlake.ingest.commands import follow

        return follow(self._lake, collection, service, server, tag, match, stop, progress)

    @command("undo")
    def undo(self, collection: str, *, load: int | None = None, dry_run: bool = False) -> pa.Table:
        """Takes back the collection's latest load, but only if its number is `load`, when given. `load, posts`."""
        from tweetlake.ingest.undo import latest_load, undo

        if dry_run:
            return latest_load(self._lake.latest(), collection)
        with self._writing() as transaction:
            return undo(transaction, collection, load)

    @command("reread")
    def reread(self, collection: str | None = None) -> pa.Table:
        """Decodes the stored records again with today's readers. Returns `posts, changed`."""
        from tweetlake.ingest.reread import reread

        with self._writing() as transaction:
            return reread(transaction, collection)

    @command("collections")
    def collections(self, *, as_of: int | None = None, limit: int | None = None) -> pa.Table:
        """`collection, posts, first, last`, the details of `describe`, and `deleted, private, hidden`."""
        from tweetlake.analysis.holdings import collections

        return collections(self._everything(as_of, every_copy=True)).slice(0, limit)

    @command("loads")
    def loads(self, collection: str | None = None, *, as_of: int | None = None, limit: int | None = None) -> pa.Table:
        """A row for each source of each load."""
        from tweetlake.analysis.holdings import loads

        return loads(self._lake.latest(), collection, as_of).slice(0, limit)

    @command("rejects")
    def rejects(self, collection: str | None = None, *, as_of: int | None = None, limit: int | None = None) -> pa.Table:
        """`source, line, reason, record`: the records that could not be read."""
        from tweetlake.analysis.holdings import rejects

        return rejects(self._lake.latest(), collection, as_of).slice(0, limit)

    @command("notices")
    def notices(
        self,
        collection: str | None = None,
        *,
        kind: str | None = None,
        as_of: int | None = None,
        limit: int | None = None,
    ) -> pa.Table:
        """`source, line, kind, id, record`: deletions and other messages."""
        from tweetlake.analysis.holdings import notices

        return notices(self._lake.latest(), collection, kind, as_of).slice(0, limit)

    @command("history")
    def history(self, *, as_of: int | None = None, limit: int | None = None) -> pa.Table:
        """`number, command, options, version, at, posts, finished`: a row for each step."""
        from tweetlake.analysis.holdings import history

        return history(self._lake.latest(), as_of).slice(0, limit)

    @command("versions")
    def versions(
        self,
        post_id: str | int,
        *,
        raw: bool = False,
        mask: bool = False,
        show_deleted: bool = False,
        as_of: int | None = None,
        limit: int | None = None,
    ) -> pa.Table:
        """`id, load, source, line, edited_at, text, likes, retweets, shown, collection`: every capture of a post."""
        from tweetlake.analysis.versions import COLUMNS, captures_of_post, with_shown
        from tweetlake.export.posts import PostOptions, batches
        from tweetlake.query.asked import Asked

        captures, standing = captures_of_post(self._citable(as_of), str(post_id), as_of, show_deleted)
        table = batches(Asked(captures, parse(""), UTC), PostOptions(None, COLUMNS, raw, mask)).read_all()
        return with_shown(table, standing).slice(0, limit)

    @command("sql")
    def sql(self, statement: str, *, as_of: int | None = None, limit: int | None = None) -> pa.Table:
        """Runs a DuckDB statement that only reads, over the view `posts`."""
        return self.sql_batches(statement, as_of=as_of, limit=limit).read_all()

    @command("sql")
    def sql_batches(
        self, statement: str, *, as_of: int | None = None, limit: int | None = None
    ) -> pa.RecordBatchReader:
        """As `sql`, but as a stream."""
        return self.select(as_of=as_of).sql_batches(statement, limit=limit)

    @command("similar")
    def similar(
        self,
        user_id: str | int,
        *,
        type: str = "both",
        phrase: str = "",
        hashtag: str = "",
        mask: bool = False,
        as_of: int | None = None,
        limit: int | None = None,
    ) -> pa.Table:
        """`author_id, author, score, text, description`: the user's contacts by `reply`, `retweet` or `both`."""
        from tweetlake.ranking.masking import masked_if
        from tweetlake.ranking.similar import similar

        table = similar(selected := self._everything(as_of), str(user_id), type, phrase, hashtag).slice(0, limit)
        return masked_if(mask, table, selected.snapshot, "text", "description")

    @command("thread")
    def thread(
        self,
        post_id: str | int,
        *,
        columns: Names | None = None,
        raw: bool = False,
        mask: bool = False,
        as_of: int | None = None,
        limit: int | None = None,
    ) -> pa.Table:
        """The posts that replies tie to this one, the oldest first."""
        from tweetlake.analysis.thread import thread
        from tweetlake.export.posts import PostOptions, batches
        from tweetlake.query.asked import Asked

        found = thread(self._everything(as_of), str(post_id))
        posts = batches(Asked(found.posts, parse(""), UTC), PostOptions("oldest", columns, raw, mask)).read_all()
        return posts.take(found.order.slice(0, limit))

    @command("fields")
    def fields(self, *, limit: int | None = None) -> pa.Table:
        """`field`: the indexes that this lake's queries and `top` can name."""
        return pa.table({"field": self._lake.latest().indexes.ready()}).slice(0, limit)

    @command("rank")
    def rank(
        self,
        *,
        edges: PathName,
        vertices: PathName | None = None,
        undirected: bool = False,
        no_loops: bool = False,
        by: str = "pagerank",
        damping: float = 0.85,
        iterations: int | None = None,
        summary: bool = False,
        engine: Any = None,
        master: str | None = None,
        limit: int | None = None,
    ) -> pa.Table:
        """`Selection.rank`, for a file of pairs. It needs no lake."""
        from tweetlake.graph.commands import OfFile, Ranking, rank

        origin = OfFile(edges, vertices, undirected, no_loops)
        return rank(origin, Ranking(by, damping, iterations), summary, limit, engine, master)

    @command("communities")
    def communities(
        self,
        *,
        edges: PathName,
        vertices: PathName | None = None,
        undirected: bool = False,
        no_loops: bool = False,
        method: str | None = None,
        iterations: int | None = None,
        seed: int = 0,
        limit: int | None = None,
    ) -> pa.Table:
        """`Selection.communities`, for a file of pairs."""
        from tweetlake.graph.commands import OfFile, communities

        return communities(OfFile(edges, vertices, undirected, no_loops), method, iterations, seed, limit)

    @command("graph")
    def graph(
        self,
        output: PathName,
        *,
        edges: PathName,
        vertices: PathName | None = None,
        undirected: bool = False,
        no_loops: bool = False,
        format: str | None = None,
        exact: bool = False,
        by: str = "pagerank",
        damping: float = 0.85,
        method: str = "leiden",
        seed: int = 0,
        nodes: int | None = None,
        limit: int | None = None,
    ) -> pa.Table:
        """`Selection.graph`, for a file of pairs."""
        from tweetlake.graph.commands import OfFile, Ranking, graph

        origin = OfFile(edges, vertices, undirected, no_loops)
        return graph(origin, Ranking(by, damping), method, seed, nodes or limit, output, format, exact)

    @command("label")
    def label(self, file: PathName | Frame) -> pa.Table:
        """Gives posts the labels and events that a file or table lists by id. Returns `ids, posts, not_found`."""
        from tweetlake.coding.labels import label
        from tweetlake.sources.user_table import path_or_table

        return label(self._lake.latest(), path_or_table(file))

    @command("annotate")
    def annotate(self, file: PathName | Frame) -> pa.Table:
        """Gives posts the other columns of a file or table that has `id`. Returns `column, type, posts, not_found`."""
        from tweetlake.coding.user_columns import annotate_from
        from tweetlake.sources.user_table import path_or_table

        return annotate_from(self._lake.latest(), path_or_table(file))

    @command("describe")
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
        from tweetlake.analysis.holdings import described

        given = {"keyword": keyword, "number": number, "category": category, "description": description}
        if changed := {name: value for name, value in given.items() if value is not None}:
            from tweetlake.maintenance.describe import describe

            with self._writing() as transaction:
                describe(transaction, collection, changed)
        return described(self._lake.latest(), collection)

    @command("rename")
    def rename(self, old: str, new: str) -> pa.Table:
        """Gives a collection another name, and returns what `describe` does."""
        from tweetlake.maintenance.describe import rename

        with self._writing() as transaction:
            rename(transaction, old, new)
        return self.describe(new)

    @command("wordlist")
    def wordlist(
        self, kind: str, file: PathName | None = None, *, rot13: bool = False, reset: bool = False
    ) -> pa.Table:
        """The `stop`, `banned` or `popular` list, as `word`. A file replaces it, and `reset` takes that back."""
        from tweetlake.ranking.commands import wordlist

        return wordlist(self._lake, kind, None if file is None else Path(file).expanduser(), rot13, reset)

    @command("index add")
    def index_add(
        self, definition: PathName | Mapping[str, Any], *, engine: Any = None, master: str | None = None
    ) -> pa.Table:
        """Builds the index that a TOML file, or its settings, define. Returns its row of `index_list`."""
        from tweetlake.runtime.spark import spark_for
        from tweetlake.user_indexes.definition import read_definition
        from tweetlake.user_indexes.manage import add_index

        given = definition if isinstance(definition, Mapping) else Path(definition).expanduser()
        index = read_definition(given, self._lake.latest())
        with spark_for(engine, master) as spark:
            add_index(self._lake.latest(), index, spark)
        listed = self.index_list()
        return listed.slice(listed["name"].to_pylist().index(index.name), 1)

    @command("index list")
    def index_list(self, *, limit: int | None = None) -> pa.Table:
        """`name, key, function, type, order, fields, bytes` of your own indexes."""
        from tweetlake.user_indexes.scan import user_indexes

        return user_indexes(self._lake.latest()).slice(0, limit)

    @command("index drop")
    def index_drop(self, name: str) -> pa.Table:
        """Removes an index of your own, and returns the others."""
        from tweetlake.user_indexes.manage import drop_index

        drop_index(self._lake.latest(), name)
        return self.index_list()

    @command("index scan")
    def index_scan(
        self,
        name: str,
        *,
        key: str | None = None,
        where: Mapping[str, str] | Sequence[str] = (),
        limit: int | None = None,
        as_of: int | None = None,
        tz: str | None = None,
    ) -> pa.Table:
        """`Selection.index_scan`, for all posts."""
        return self.select(as_of=as_of, tz=tz).index_scan(name, key=key, where=where, limit=limit)

    @command("serve")
    def serve(
        self,
        *,
        port: int = 8000,
        host: str = "127.0.0.1",
        token: str | None = None,
        team: str | None = None,
        show_deleted: bool = False,
        time_limit: float = 60,
        workers: int | None = None,
        browser: bool | None = None,
    ) -> None:
        """Serves the web page and the HTTP questions until it is interrupted."""
        from tweetlake.runtime.programs import run_module

        # The server forks and handles signals, which would be unsafe in the caller's process.
        run_module(
            "tweetlake.web",
            self.location,
            port=port,
            host=host,
            token=token,
            team=team,
            show_deleted=show_deleted,
            time_limit=time_limit,
            workers=workers,
            browser=browser,
        )

    @command("compact")
    def compact(self) -> pa.Table:
        """Merges small segments and index files, and folds marks into columns. No answer changes."""
        from tweetlake.maintenance.compact import compact
        from tweetlake.write.cleanup import tidy

        with self._writing() as transaction:
            done = compact(transaction)
            tidy(transaction)
            return done

    @command("check")
    def check(self, *, repair: bool = False, from_: PathName | None = None) -> pa.Table:
        """`file, problem, holds, repaired`: no rows if all is well. `from_` is a backup to fetch damaged files from."""
        from tweetlake.maintenance.check import check
        from tweetlake.store.backups import Backup

        return check(self._folder, repair, None if from_ is None else Backup.named(from_))

    @command("backup")
    def backup(self, dest: PathName, *, keep: int | None = None, verify: bool = False) -> pa.Table:
        """Adds a point to the backup at `dest`. `keep` prunes all but that many, and `verify` checks older files."""
        from tweetlake.maintenance.backup import add_point
        from tweetlake.store.backups import Backup

        return add_point(Backup.named(dest), self._folder, keep, verify)

    @command("restore")
    def restore(self, backup: PathName, *, point: int | None = None, list: bool = False) -> pa.Table:
        """Makes this lake from a backup's point, by default the latest. Returns the points; `list` does no more."""
        from tweetlake.maintenance.restore import restore
        from tweetlake.store.backups import Backup

        found = Backup.named(backup)
        return found.described(found.points()) if list else restore(found, point, self._folder)

    @command("hide")
    def hide(self, query: str = "", *, reason: str | None = None, tz: str | None = None) -> pa.Table:
        """`Selection.hide`, for a query."""
        return self.select(query, tz=tz).hide(reason=reason)

    @command("unhide")
    def unhide(self, query: str = "", *, reason: str | None = None, tz: str | None = None) -> pa.Table:
        """`Selection.unhide`, for a query."""
        return self.select(query, tz=tz).unhide(reason=reason)

    @command("withdraw")
    def withdraw(
        self,
        query: str = "",
        *,
        account: str | int | None = None,
        reason: str | None = None,
        tz: str | None = None,
        dry_run: bool = False,
        confirm: Confirm | None = None,
    ) -> pa.Table:
        """Erases the posts that match, or an account's, for good. Returns `posts, carriers, sources, backups`.

        `carriers` counts the posts that stay but lose a copy, and the last two and `archives` name what still holds
        them, as `possible_sources` may. It does not ask: `confirm` first gets that result and the posts, and raises to
        stop.
        """
        from tweetlake.compliance.commands import withdraw

        return withdraw(self._lake, query, account, reason, zone_named(tz), dry_run, confirm)

    @command("drop")
    def drop(self, collection: str, *, reason: str | None = None, dry_run: bool = False) -> pa.Table:
        """Erases a collection, with its hidden posts and its rows of the ledger. Returns `posts`."""
        from tweetlake.compliance.commands import drop

        return drop(self._lake, collection, reason, dry_run)

    @command("withdrawals")
    def withdrawals(self, *, limit: int | None = None) -> pa.Table:
        """`id, kind, withdrawn_at, reason`: each post, account and collection that was erased."""
        from tweetlake.compliance.commands import withdrawals

        return withdrawals(self._lake.latest()).slice(0, limit)

    def _everything(self, as_of: int | None, every_copy: bool = False) -> "Selected":
        return select(self._citable(as_of), parse(""), UTC, as_of, every_copy)

    def _citable(self, as_of: int | None) -> "Snapshot":
        check_citable(snapshot := self._lake.latest(), as_of)
        return snapshot

    def _writing(self) -> AbstractContextManager["Transaction"]:
        from tweetlake.write.transaction import open_transaction

        return open_transaction(self._folder, self._lake.latest())


def _upgrade(folder: Folder) -> None:
    from tweetlake.ingest.upgrade import upgrade

    upgrade(folder)
