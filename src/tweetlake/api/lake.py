"""A lake: describing it, and asking about its posts."""

import os
from collections.abc import Mapping
from datetime import UTC
from pathlib import Path
from typing import Any

import pyarrow as pa

from tweetlake.api.lake_base import PathName
from tweetlake.api.lake_keeping import Keeping
from tweetlake.api.lake_loading import Loading
from tweetlake.api.selection import Selection, check_limit, masked_if
from tweetlake.errors import TweetlakeError, UsageError, check_choice
from tweetlake.query.select import select
from tweetlake.query.syntax import parse

# Each method imports what it needs, since a whole command may take less time than importing it all.


class Lake(Loading, Keeping):
    """The lake at `path`, else at `$TWEETLAKE_LAKE`, else at `./lake`. The first load creates it.

    With `conceal_deleted`, no question shows a private or deleted post, not even `is:deleted` or as of an earlier load.
    """

    def __repr__(self) -> str:
        return f"Lake({self.location!r})"

    def _repr_html_(self) -> str | None:
        from tweetlake.output.notebook import html_table

        if not self.exists():
            return None
        found = self.collections().select(["collection", "posts", "first", "last"])
        size = f"{len(self.select()):,} posts in {len(found):,} collection{'s' * (len(found) != 1)}"
        return html_table(f"The lake at {self.location}: {size}", found.slice(0, 20))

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
        from tweetlake.analysis.holdings import details

        given = {"keyword": keyword, "number": number, "category": category, "description": description}
        if number is not None and not 0 <= number < 2**63:
            raise UsageError(f"A collection's number is a whole number from 0, and {number} is not.")
        if changed := {name: value for name, value in given.items() if value is not None}:
            from tweetlake.maintenance.describe import describe
            from tweetlake.write.transaction import open_transaction

            with open_transaction(self._folder, self._latest()) as transaction:
                describe(transaction, collection, changed)
        snapshot = self._latest()
        check_choice("collection", collection, snapshot.manifest.collections)
        return pa.table({"collection": [collection], **details(snapshot, [collection])})

    def rename(self, old: str, new: str) -> pa.Table:
        """Gives a collection another name, and returns what `describe` does."""
        from tweetlake.maintenance.describe import rename
        from tweetlake.write.transaction import open_transaction

        with open_transaction(self._folder, self._latest()) as transaction:
            rename(transaction, old, new)
        return self.describe(new)

    def select(self, query: str = "", *, as_of: int | None = None, tz: str | None = None) -> Selection:
        """The posts that match. `tz` is the zone of the query's dates and of periods."""
        return Selection(self._latest, query, as_of, tz, self.withdraw)

    def collections(self, *, as_of: int | None = None, limit: int | None = None) -> pa.Table:
        """`collection, posts, first, last`, and the details that `describe` keeps."""
        from tweetlake.analysis.holdings import collections

        return _cut(collections(select(self._latest(), parse(""), UTC, as_of, every_copy=True)), limit)

    def loads(self, collection: str | None = None, *, as_of: int | None = None, limit: int | None = None) -> pa.Table:
        """A row for each source of each load."""
        from tweetlake.analysis.holdings import loads

        return _cut(loads(self._latest(), collection, as_of), limit)

    def rejects(self, collection: str | None = None, *, as_of: int | None = None, limit: int | None = None) -> pa.Table:
        """`source, line, reason, record`: the records that could not be read."""
        from tweetlake.analysis.holdings import rejects

        return _cut(rejects(self._latest(), collection, as_of), limit)

    def notices(
        self,
        collection: str | None = None,
        *,
        kind: str | None = None,
        as_of: int | None = None,
        limit: int | None = None,
    ) -> pa.Table:
        """`source, line, kind, id, record`: deletions and other messages, and the other versions of posts."""
        from tweetlake.analysis.holdings import notices

        return _cut(notices(self._latest(), collection, kind, as_of), limit)

    def sql(self, statement: str, *, as_of: int | None = None, limit: int | None = None) -> pa.Table:
        """Runs a DuckDB statement that only reads, over the view `posts`."""
        return self.sql_batches(statement, as_of=as_of, limit=limit).read_all()

    def sql_batches(
        self, statement: str, *, as_of: int | None = None, limit: int | None = None
    ) -> pa.RecordBatchReader:
        """As `sql`, but as a stream."""
        from tweetlake.analysis.sql import sql
        from tweetlake.runtime.streams import limited

        check_limit(limit)
        return limited(sql(select(self._latest(), parse(""), UTC, as_of), statement), limit)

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
        from tweetlake.ranking.similar import similar

        selected = select(self._latest(), parse(""), UTC, as_of)
        table = _cut(similar(selected, str(user_id), type, phrase, hashtag), limit)
        return masked_if(mask, table, selected, "text", "description")

    def thread(self, post_id: str | int, *, as_of: int | None = None, **options: Any) -> pa.Table:
        """The posts that replies tie to this one, the oldest first. It takes `columns`, `raw`, `mask` and `limit`."""
        from tweetlake.analysis.thread import thread
        from tweetlake.export.posts import Asked, PostOptions, batches

        check_limit(options.get("limit"))
        posts = thread(select(self._latest(), everything := parse(""), UTC, as_of), str(post_id))
        return batches(Asked(posts, everything, UTC), PostOptions(sort="oldest", **options)).read_all()

    def fields(self, *, limit: int | None = None) -> pa.Table:
        """`field`: the indexes that this lake's queries and `top` can name."""
        return _cut(pa.table({"field": self._latest().indexes.ready()}), limit)

    def rank(self, *, edges: PathName, **options: Any) -> pa.Table:
        """`Selection.rank`, for a file of pairs.

        It needs no lake, and takes `vertices`, `undirected` and `no_loops`.
        """
        return _of_edge_file("rank", edges, options)

    def communities(self, *, edges: PathName, **options: Any) -> pa.Table:
        """`Selection.communities`, for a file of pairs."""
        return _of_edge_file("communities", edges, options)

    def graph(self, output: PathName, *, edges: PathName, **options: Any) -> pa.Table:
        """`Selection.graph`, for a file of pairs."""
        return _of_edge_file("graph", edges, options | {"output": output})

    def label(self, file: PathName) -> pa.Table:
        """Gives posts the labels and events that a table lists by id. Returns `ids, posts, not_found`."""
        from tweetlake.coding.labels import label

        return label(self._latest, Path(file).expanduser())

    def wordlist(
        self, kind: str, file: PathName | None = None, *, rot13: bool = False, reset: bool = False
    ) -> pa.Table:
        """The `stop`, `banned` or `popular` list, as `word`. A file replaces it, and `reset` takes that back."""
        from tweetlake.ranking.word_lists import WORD_LISTS, word_lists

        check_choice("word list", kind, WORD_LISTS)
        if file is not None and reset:
            raise UsageError("Give a file or --reset, not both.")
        if file is not None or reset:
            from tweetlake.ranking.word_list_files import read_words, set_words
            from tweetlake.write.transaction import open_transaction

            words = None if file is None else read_words(Path(file).expanduser(), kind, rot13)
            with open_transaction(self._folder, self._latest()) as transaction:
                set_words(transaction, kind, words)
        return pa.table({"word": pa.array(word_lists(self._folder, self._latest().manifest).words(kind), pa.string())})

    def index_add(
        self, definition: PathName | Mapping[str, Any], *, engine: Any = None, master: str | None = None
    ) -> pa.Table:
        """Builds the index that a TOML file, or its settings, define. Returns its row of `index_list`."""
        from tweetlake.runtime.spark import spark_for
        from tweetlake.user_indexes.definition import read_definition
        from tweetlake.user_indexes.manage import add_index

        given = definition if isinstance(definition, Mapping) else Path(definition).expanduser()
        index = read_definition(given, self._latest())
        with spark_for(engine, master) as spark:
            add_index(self._latest(), index, spark)
        listed = self.index_list()
        return listed.slice(listed["name"].to_pylist().index(index.name), 1)

    def index_list(self, *, limit: int | None = None) -> pa.Table:
        """`name, key, function, type, order, fields, bytes` of your own indexes."""
        from tweetlake.user_indexes.scan import user_indexes

        return _cut(user_indexes(self._latest()), limit)

    def index_drop(self, name: str) -> pa.Table:
        """Removes an index of your own, and returns the others."""
        from tweetlake.user_indexes.manage import drop_index

        drop_index(self._latest(), name)
        return self.index_list()

    def index_scan(self, name: str, **options: Any) -> pa.Table:
        """`Selection.index_scan`, for all posts."""
        return self.select().index_scan(name, **options)

    def serve(self, **options: Any) -> None:
        """Runs `tweetlake serve` with these options until it is interrupted."""
        import subprocess
        import sys

        token = {"TWEETLAKE_TOKEN": options.pop("token")} if options.get("token") else {}
        flags = ["--no-browser"] * (options.get("browser") is False)
        flags += [
            f"--{name.replace('_', '-')}" + ("" if value is True else f"={value}")
            for name, value in options.items()
            if value is not None and value is not False
        ]
        command = [sys.executable, "-P", "-m", "tweetlake", "serve", f"--lake={self.location}", *flags]
        if subprocess.run(command, env=os.environ | token, check=False).returncode:
            raise TweetlakeError("The server stopped with an error, which it gave on standard error.")

    def compact(self) -> pa.Table:
        """Merges small segments and index files, and folds marks into columns. No answer changes."""
        from tweetlake.maintenance.compact import compact
        from tweetlake.write.cleanup import tidy
        from tweetlake.write.transaction import open_transaction

        with open_transaction(self._folder, self._latest()) as transaction:
            done = compact(transaction)
            tidy(transaction)
            return done


def _of_edge_file(question: str, edges: PathName, options: dict[str, Any]) -> pa.Table:
    from tweetlake.graph import questions as graphs

    check_limit(options.get("limit"))
    return graphs.ask(getattr(graphs, question), graphs.OfFile, edges, **options)


def _cut(table: pa.Table, limit: int | None) -> pa.Table:
    check_limit(limit)
    return table.slice(0, limit)
