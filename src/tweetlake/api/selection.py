"""The posts that a query matches, and the questions that can be asked about them."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from datetime import tzinfo
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from tweetlake.api.commands import command
from tweetlake.api.options import PathName
from tweetlake.errors import UsageError
from tweetlake.query.asked import Asked
from tweetlake.query.open_lake import OpenLake
from tweetlake.query.prepared import Prepared
from tweetlake.query.select import check_citable, prepare, select
from tweetlake.query.selected import Selected
from tweetlake.query.snapshot import Snapshot
from tweetlake.query.syntax import both, parse, show
from tweetlake.query.zones import zone_named
from tweetlake.runtime import frames

if TYPE_CHECKING:
    from tweetlake.api.links import Links
    from tweetlake.export.posts import PostOptions
    from tweetlake.graph.commands import OfPosts

# A list of names, or one text with commas between them.
Names = Sequence[str] | str
Weights = Mapping[str, float] | str
Confirm = Callable[[pa.Table, pa.Table], object]

# Each method imports its feature, since a whole command may take less time than importing them all.


class Selection:
    """Made by `Lake.select`. Each question is answered from the lake as it is at that moment, or `as_of` a step.

    A question's `as_of` and `tz` stand in for the selection's.
    """

    def __init__(self, lake: OpenLake, query: str, as_of: int | None, tz: str | None) -> None:
        self.query, self.as_of, self.tz = query, as_of, tz
        self._lake, self._tree = lake, parse(query)
        self._last: tuple[tuple[Snapshot, int | None, tzinfo], Prepared] | None = None
        self._prepare(None, None)

    def __len__(self) -> int:
        return self._select(None, None).size

    def __iter__(self) -> Iterator[dict[str, Any]]:
        """Each post as a dictionary, in the order of loading."""
        return (post for batch in self.batches() for post in batch.to_pylist())

    def __str__(self) -> str:
        """The query as it was understood."""
        return show(self._tree)

    def __repr__(self) -> str:
        return f"<Selection of {len(self):,} posts: {str(self) or 'everything'}>"

    def _repr_html_(self) -> str:
        from tweetlake.output.notebook import html_table

        newest = self.search(columns=["id", "created_at", "author", "text"], limit=5)
        return html_table(f"{str(self) or 'Everything'}: {len(self):,} posts {self.step_in_words}", newest)

    @property
    def step_in_words(self) -> str:
        """For a caption: `as of step 7`, or that a step is still running."""
        return self._lake.latest().manifest.step_in_words(self.as_of)

    @property
    def last_load(self) -> int:
        """The latest finished step: the number to give as `as_of` to get the same answers later."""
        return self._lake.latest().manifest.finished_step if self.as_of is None else self.as_of

    @property
    def links(self) -> "Links":
        """Has `resolve`, `archive`, `pages`, `list` and `report`."""
        from tweetlake.api.links import Links

        return Links(self._asked, self.query)

    def where(self, query: str) -> "Selection":
        """The posts that match this selection's query and another."""
        return Selection(self._lake, both(self.query, query), self.as_of, self.tz)

    def head(self, n: int = 5, *, columns: Names | None = None) -> pa.Table:
        """The first posts, in the order of loading."""
        return self.batches(columns=columns, limit=n).read_all()

    def to_pandas(
        self, columns: Names | None = None, *, raw: bool = False, mask: bool = False, limit: int | None = None
    ) -> Any:
        """The posts as a pandas DataFrame, in the order of loading."""
        return frames.to_pandas(self.batches(columns=columns, raw=raw, mask=mask, limit=limit).read_all())

    def to_polars(
        self, columns: Names | None = None, *, raw: bool = False, mask: bool = False, limit: int | None = None
    ) -> Any:
        """The posts as a Polars DataFrame, in the order of loading."""
        return frames.to_polars(self.batches(columns=columns, raw=raw, mask=mask, limit=limit).read_all())

    def to_spark(
        self, session: Any, columns: Sequence[str] | None = None, *, as_of: int | None = None, tz: str | None = None
    ) -> Any:
        """The posts as a DataFrame of the SparkSession. Only the segments that hold them are read."""
        from tweetlake.query.to_spark import to_spark

        names = self.batches(columns=columns, limit=0).schema.names
        return to_spark(self._select(as_of, tz), session, names)

    @command("edges")
    def to_networkx(
        self,
        kind: str,
        *,
        window: float = 60,
        with_retweets: bool = False,
        with_hashtags: bool = False,
        no_loops: bool = False,
        as_of: int | None = None,
        tz: str | None = None,
    ) -> Any:
        """The graph of `edges` in NetworkX. Nodes are ids and have a `name`, and edges have a `weight`."""
        from tweetlake.graph.libraries import to_networkx

        return to_networkx(self._graph_of(kind, window, with_retweets, with_hashtags, no_loops, as_of, tz).graph())

    @command("edges")
    def to_igraph(
        self,
        kind: str,
        *,
        window: float = 60,
        with_retweets: bool = False,
        with_hashtags: bool = False,
        no_loops: bool = False,
        as_of: int | None = None,
        tz: str | None = None,
    ) -> Any:
        """The graph of `edges` in igraph. A vertex has its id as `name` and its name as `label`."""
        from tweetlake.graph.libraries import to_igraph

        return to_igraph(self._graph_of(kind, window, with_retweets, with_hashtags, no_loops, as_of, tz).graph())

    @command("search")
    def search(
        self,
        *,
        sort: str = "newest",
        columns: Names | None = None,
        raw: bool = False,
        mask: bool = False,
        matches: bool = False,
        pages: bool = False,
        weights: Weights | None = None,
        accounts: PathName | None = None,
        limit: int | None = None,
        as_of: int | None = None,
        tz: str | None = None,
    ) -> pa.Table:
        """The posts, by `newest`, `oldest`, `relevance`, `impact` or `importance`. `batches` explains the options."""
        from tweetlake.export.posts import PostOptions, batches

        options = PostOptions(sort, columns, raw, mask, matches, pages, False, weights, accounts, limit)
        return batches(self._asked_for(options, as_of, tz), options).read_all()

    @command("export")
    def batches(
        self,
        *,
        sort: str | None = None,
        columns: Names | None = None,
        raw: bool = False,
        mask: bool = False,
        matches: bool = False,
        pages: bool = False,
        importance: bool = False,
        weights: Weights | None = None,
        accounts: PathName | None = None,
        limit: int | None = None,
        as_of: int | None = None,
        tz: str | None = None,
    ) -> pa.RecordBatchReader:
        """The posts as a stream. Without `sort` they come in the order of loading, in bounded memory.

        `raw` adds their source records, `matches` where the query's words stand, and without `sort`, `importance` adds
        theirs and their authors'. `weights` and `accounts` set how importance is worked out. `pages` gives the posts'
        linked pages instead; with `sort`, as in `search`, the query's words are then looked for in the pages.
        """
        from tweetlake.export.posts import PostOptions, batches

        options = PostOptions(sort, columns, raw, mask, matches, pages, importance, weights, accounts, limit)
        return batches(self._asked_for(options, as_of, tz), options)

    @command("export")
    def export(
        self,
        output: PathName | None,
        *,
        format: str | None = None,
        exact: bool = False,
        sort: str | None = None,
        columns: Names | None = None,
        raw: bool = False,
        mask: bool = False,
        matches: bool = False,
        pages: bool = False,
        importance: bool = False,
        weights: Weights | None = None,
        accounts: PathName | None = None,
        limit: int | None = None,
        as_of: int | None = None,
        tz: str | None = None,
    ) -> pa.Table:
        """Writes what `batches` gives to a file, or with None to standard output. `file, format, posts, columns`."""
        from tweetlake.export.posts import PostOptions, export

        options = PostOptions(sort, columns, raw, mask, matches, pages, importance, weights, accounts, limit)
        return export(self._asked(as_of, tz), _path(output), format, exact, options)

    @command("sql")
    def sql(self, statement: str, *, as_of: int | None = None, limit: int | None = None) -> pa.Table:
        """Runs a DuckDB statement that only reads. The view `posts` holds the selected posts."""
        return self.sql_batches(statement, as_of=as_of, limit=limit).read_all()

    @command("sql")
    def sql_batches(
        self, statement: str, *, as_of: int | None = None, limit: int | None = None
    ) -> pa.RecordBatchReader:
        """As `sql`, but as a stream."""
        from tweetlake.analysis.sql import sql
        from tweetlake.runtime.streams import limited

        return limited(sql(self._select(as_of, None), statement), limit)

    @command("count")
    def count(
        self,
        by: str | None = None,
        per: str | None = None,
        *,
        gaps: bool = False,
        limit: int | None = None,
        as_of: int | None = None,
        tz: str | None = None,
    ) -> pa.Table:
        """`count`; with `by`, `period, count`; with `per` too, `period, value, count`.

        `gaps` adds the column `gap` to a timeline without `per`: the kinds of gap that touch each period.
        """
        from tweetlake.analysis.commands import count

        find_gaps = (lambda: self.gaps(as_of=as_of, tz=tz)) if gaps else None
        return count(self._select(as_of, tz, per), by, per, zone_named(tz or self.tz), find_gaps).slice(0, limit)

    @command("gaps")
    def gaps(self, *, limit: int | None = None, as_of: int | None = None, tz: str | None = None) -> pa.Table:
        """`start, end, cause, missed`: outages, limit notices and unlikely silences in the posts' collections."""
        from tweetlake.analysis.gaps import gaps

        selected = self._select(as_of, tz, "collection")
        copies = select(selected.snapshot, parse(""), zone_named(None), selected.as_of, every_copy=True)
        return gaps(selected, copies).slice(0, limit)

    @command("top")
    def top(
        self,
        field: str,
        *,
        span: bool = False,
        prefix: str = "",
        mask: bool = False,
        limit: int | None = None,
        as_of: int | None = None,
        tz: str | None = None,
    ) -> pa.Table:
        """`value, count`: the posts for each value, most first. `span` adds `first, last`, and `prefix` narrows."""
        from tweetlake.analysis.top import HANDLES_AND_LINKS, top
        from tweetlake.ranking.masking import masked_if

        table = top(selected := self._select(as_of, tz, field), field, limit, span, prefix)
        is_written = field not in HANDLES_AND_LINKS and table["value"].type == pa.string()
        return masked_if(mask and is_written, table, selected.snapshot, "value")

    @command("related")
    def related(
        self,
        hashtag: str,
        *,
        threshold: float = 0.005,
        mask: bool = False,
        limit: int | None = None,
        as_of: int | None = None,
        tz: str | None = None,
    ) -> pa.Table:
        """`hashtag, count, jaccard`: the tags that are used together with this one."""
        from tweetlake.analysis.related import related
        from tweetlake.ranking.masking import masked_if

        selected = self._select(as_of, tz)
        return masked_if(mask, related(selected, hashtag, threshold, limit), selected.snapshot, "hashtag")

    @command("topics")
    def topics(
        self, *, mask: bool = False, limit: int | None = None, as_of: int | None = None, tz: str | None = None
    ) -> pa.Table:
        """`word, score`: the words that set the posts apart from one another, weighted by the posts' impact."""
        from tweetlake.ranking.masking import masked_if
        from tweetlake.ranking.topics import topics

        selected = self._select(as_of, tz)
        return masked_if(mask, topics(selected, limit), selected.snapshot, "word")

    @command("grid")
    def grid(
        self, cell: float = 1, *, limit: int | None = None, as_of: int | None = None, tz: str | None = None
    ) -> pa.Table:
        """`lat, lon, count, west, south, east, north`: the posts with a point, in cells of so many degrees."""
        from tweetlake.analysis.grid import grid

        return grid(self._select(as_of, tz), cell, limit)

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
        """`key, id` and the fields of an index of your own. `key` and `where` take a list, a range or a regex."""
        return self.index_batches(name, key=key, where=where, limit=limit, as_of=as_of, tz=tz).read_all()

    @command("index scan")
    def index_batches(
        self,
        name: str,
        *,
        key: str | None = None,
        where: Mapping[str, str] | Sequence[str] = (),
        limit: int | None = None,
        as_of: int | None = None,
        tz: str | None = None,
    ) -> pa.RecordBatchReader:
        """As `index_scan`, but as a stream."""
        from tweetlake.runtime.streams import limited
        from tweetlake.user_indexes.scan import scan

        pairs = [f"{field}={value}" for field, value in where.items()] if isinstance(where, Mapping) else where
        conditions = [pairs] if isinstance(pairs, str) else pairs
        return limited(scan(self._select(as_of, tz), name, key, conditions, zone_named(tz or self.tz)), limit)

    @command("edges")
    def edges(
        self,
        kind: str,
        *,
        window: float = 60,
        with_retweets: bool = False,
        with_hashtags: bool = False,
        no_loops: bool = False,
        limit: int | None = None,
        as_of: int | None = None,
        tz: str | None = None,
    ) -> pa.Table:
        """`source, target, weight, source_name, target_name`, the heaviest first.

        `kind` is `retweet`, `reply`, `quote`, `mention`, `hashtag`, `coshare` or `social`.
        """
        from tweetlake.graph.commands import edges

        return edges(self._graph_of(kind, window, with_retweets, with_hashtags, no_loops, as_of, tz), limit)

    @command("rank")
    def rank(
        self,
        kind: str,
        *,
        window: float = 60,
        with_retweets: bool = False,
        with_hashtags: bool = False,
        no_loops: bool = False,
        by: str = "pagerank",
        damping: float = 0.85,
        iterations: int | None = None,
        summary: bool = False,
        weights: Weights | None = None,
        accounts: PathName | None = None,
        engine: Any = None,
        master: str | None = None,
        limit: int | None = None,
        as_of: int | None = None,
        tz: str | None = None,
    ) -> pa.Table:
        """`node, name, rank, in_degree, out_degree`, by `pagerank`, `followers` or `importance`."""
        from tweetlake.graph.commands import Ranking, rank

        origin = self._graph_of(kind, window, with_retweets, with_hashtags, no_loops, as_of, tz)
        return rank(origin, Ranking(by, damping, iterations, weights, accounts), summary, limit, engine, master)

    @command("communities")
    def communities(
        self,
        kind: str,
        *,
        window: float = 60,
        with_retweets: bool = False,
        with_hashtags: bool = False,
        no_loops: bool = False,
        method: str | None = None,
        iterations: int | None = None,
        seed: int = 0,
        limit: int | None = None,
        as_of: int | None = None,
        tz: str | None = None,
    ) -> pa.Table:
        """`node, name, community`. The method is `leiden`, or with `iterations`, `lpa`."""
        from tweetlake.graph.commands import communities

        origin = self._graph_of(kind, window, with_retweets, with_hashtags, no_loops, as_of, tz)
        return communities(origin, method, iterations, seed, limit)

    @command("graph")
    def graph(
        self,
        kind: str,
        output: PathName,
        *,
        window: float = 60,
        with_retweets: bool = False,
        with_hashtags: bool = False,
        no_loops: bool = False,
        format: str | None = None,
        exact: bool = False,
        by: str = "pagerank",
        damping: float = 0.85,
        weights: Weights | None = None,
        accounts: PathName | None = None,
        method: str = "leiden",
        seed: int = 0,
        nodes: int | None = None,
        limit: int | None = None,
        as_of: int | None = None,
        tz: str | None = None,
    ) -> pa.Table:
        """Writes a picture, a file for Gephi or a folder of CSV. Returns `file, nodes, edges, about`."""
        from tweetlake.graph.commands import Ranking, graph

        origin = self._graph_of(kind, window, with_retweets, with_hashtags, no_loops, as_of, tz)
        ranking = Ranking(by, damping, None, weights, accounts)
        return graph(origin, ranking, method, seed, nodes or limit, output, format, exact)

    @command("enrich")
    def enrich(
        self,
        steps: Names | None = None,
        *,
        model: str | None = None,
        model_languages: Names | None = None,
        remove_banned: bool = False,
        again: bool = False,
        workers: int | None = None,
        engine: Any = None,
        master: str | None = None,
        progress: Callable[[int, int], None] | None = None,
        as_of: int | None = None,
        tz: str | None = None,
    ) -> pa.Table:
        """Adds columns to the posts that lack them, and returns `step, posts, skipped`.

        `steps` are `clean`, `entities`, `language`, `places` and `spam`, by default all.
        """
        from tweetlake.enrich.run import enrich
        from tweetlake.runtime.spark import spark_for

        posts = self._every_copy(as_of, tz)
        with spark_for(engine, master) as spark:
            return enrich(posts, steps, model, model_languages, remove_banned, again, workers, progress, spark)

    @command("themes")
    def themes(
        self,
        count: int = 10,
        *,
        save: bool = False,
        seed: int = 0,
        limit: int | None = None,
        as_of: int | None = None,
        tz: str | None = None,
    ) -> pa.Table:
        """`theme, words, posts, examples, example_ids`. `save` stores each post's probabilities and cluster."""
        from tweetlake.enrich.themes import Themes

        themes = Themes(selected := self._select(as_of, tz), count, seed)
        table = themes.described(selected)
        if save:
            themes.save(self._every_copy(as_of, tz))
        return table.slice(0, limit)

    @command("classify")
    def classify(
        self,
        *,
        dry_run: bool = False,
        seed: int = 0,
        limit: int | None = None,
        as_of: int | None = None,
        tz: str | None = None,
    ) -> pa.Table:
        """Learns from the labelled posts and labels the others. `label, labelled, precision, recall, predicted`."""
        from tweetlake.coding.classifier import Classifier

        classifier = Classifier(selected := self._select(as_of, tz), seed)
        table = classifier.described(selected)
        if not dry_run:
            classifier.save(self._every_copy(as_of, tz))
        return table.slice(0, limit)

    @command("hide")
    def hide(self, *, reason: str | None = None, tz: str | None = None) -> pa.Table:
        """Leaves the posts and their retweets out of answers that do not ask for `is:hidden`. Returns `posts`."""
        from tweetlake.compliance.hiding import set_hidden

        return set_hidden(self._lake, self._query_of_now(), zone_named(tz or self.tz), True, reason)

    @command("unhide")
    def unhide(self, *, reason: str | None = None, tz: str | None = None) -> pa.Table:
        """Shows the hidden posts that match the query again. Returns `posts`."""
        from tweetlake.compliance.hiding import set_hidden

        return set_hidden(self._lake, self._query_of_now(), zone_named(tz or self.tz), False, reason)

    @command("withdraw")
    def withdraw(
        self, *, reason: str | None = None, tz: str | None = None, dry_run: bool = False, confirm: Confirm | None = None
    ) -> pa.Table:
        """`Lake.withdraw`, for this query."""
        from tweetlake.compliance.commands import withdraw

        return withdraw(self._lake, self._query_of_now(), None, reason, zone_named(tz or self.tz), dry_run, confirm)

    @command("release")
    def release(self, output: PathName, *, as_of: int | None = None, tz: str | None = None) -> pa.Table:
        """Writes the ids and a datasheet to a new folder. Returns how many there are, and how many were left out."""
        from tweetlake.compliance.release import release

        return release(*self._asked(as_of, tz), Path(output).expanduser())

    def _query_of_now(self) -> str:
        if self.as_of is not None:
            raise UsageError("This takes the lake as it is now. For the posts of earlier loads, add load:..N.")
        return self.query

    def _asked(self, as_of: int | None, tz: str | None) -> Asked:
        return Asked(self._select(as_of, tz), self._tree, zone_named(tz or self.tz))

    def _asked_for(self, options: "PostOptions", as_of: int | None, tz: str | None) -> Asked:
        """As `_asked`, but a page of the newest posts need not find all the others."""
        if options.sort != "newest" or options.limit is None or options.pages:
            return self._asked(as_of, tz)
        return Asked(self._prepare(as_of, tz).with_newest(options.limit), self._tree, zone_named(tz or self.tz))

    def _every_copy(self, as_of: int | None, tz: str | None) -> Callable[[], Selected]:
        """Selects afresh at each call, but never a post that was loaded after now."""
        pinned = self._select(as_of, tz).as_of
        pinned = self._lake.latest().manifest.last_step if pinned is None else pinned
        return lambda: select(self._lake.latest(), self._tree, zone_named(tz or self.tz), pinned, every_copy=True)

    def _graph_of(
        self,
        kind: str,
        window: float,
        with_retweets: bool,
        with_hashtags: bool,
        no_loops: bool,
        as_of: int | None,
        tz: str | None,
    ) -> "OfPosts":
        from tweetlake.graph.commands import OfPosts

        return OfPosts(self._select(as_of, tz), str(self), kind, window, with_retweets, with_hashtags, no_loops)

    def _select(self, as_of: int | None, tz: str | None, field: str | None = None) -> Selected:
        # A post counts under each collection that holds it.
        return self._prepare(as_of, tz, every_copy=field == "collection").selected

    def _prepare(self, as_of: int | None, tz: str | None, every_copy: bool = False) -> Prepared:
        key = self._lake.latest(), self.as_of if as_of is None else as_of, zone_named(tz or self.tz)
        if self._last is None or self._last[0] != key:
            check_citable(key[0], key[1])
        if every_copy:
            return prepare(key[0], self._tree, key[2], key[1], every_copy=True)
        if (last := self._last) is None or last[0] != key:
            last = self._last = key, prepare(key[0], self._tree, key[2], key[1])
        return last[1]


def _path(name: PathName | None) -> Path | None:
    return None if name is None else Path(name).expanduser()
