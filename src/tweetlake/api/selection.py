"""The posts that a query matches, and the questions that can be asked about them."""

import os
from collections.abc import Callable, Mapping, Sequence
from datetime import tzinfo
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from tweetlake.errors import UsageError
from tweetlake.query.select import select
from tweetlake.query.selected import Selected
from tweetlake.query.snapshot import Snapshot
from tweetlake.query.syntax import parse, show
from tweetlake.query.zones import zone_named

if TYPE_CHECKING:
    from tweetlake.export.posts import Asked
    from tweetlake.links.questions import Links

# Each method imports what it needs, since a whole command may take less time than importing it all.


class Selection:
    """Made by `Lake.select`. Each question is answered from the lake as it is at that moment, or `as_of` a load.

    Every question but those of `links` also takes `as_of` and `tz`, which then stand in for the selection's own.
    """

    def __init__(
        self,
        latest: Callable[[], Snapshot],
        query: str,
        as_of: int | None,
        tz: str | None,
        withdraw: Callable[..., pa.Table],
    ) -> None:
        self._withdraw = withdraw
        self.query, self.as_of, self.tz = query, as_of, tz
        self._latest, self._tree = latest, parse(query)
        self._last: tuple[tuple[Snapshot, int | None, tzinfo], Selected] | None = None
        self._select(None, None)

    def __len__(self) -> int:
        return self._select(None, None).size

    def __str__(self) -> str:
        """The query as it was understood."""
        return show(self._tree)

    def __repr__(self) -> str:
        return f"<Selection of {len(self):,} posts: {str(self) or 'everything'}>"

    def _repr_html_(self) -> str:
        from tweetlake.output.notebook import html_table

        newest = self.search(columns=["id", "created_at", "author", "text"], limit=5)
        return html_table(f"{str(self) or 'Everything'}: {len(self):,} posts as of load {self.last_load}", newest)

    @property
    def last_load(self) -> int:
        """The number to give as `as_of` to select the same posts later."""
        return self._latest().manifest.last_load if self.as_of is None else self.as_of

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
        from tweetlake.analysis import counts

        selected, zone = self._select(as_of, tz, limit, per), zone_named(tz or self.tz)
        if by is None and per is not None:
            raise UsageError(f"Counting per {per} needs a period: add --by day, or ask for `top {per}`.")
        if by is None:
            return counts.total(selected).slice(0, limit)
        by = counts.fitting_period(selected) if by == "auto" else by
        table = counts.timeline(selected, by, zone) if per is None else counts.timeline_per(selected, by, per, zone)
        if gaps and per is None:
            from tweetlake.analysis.gaps import causes_by_period

            causes = causes_by_period(self.gaps(as_of=as_of, tz=tz), counts.periods_of(selected, by, zone).bounds)
            table = table.append_column("gap", pa.array(causes + [None] * (len(table) - len(causes)), pa.string()))
        return table.slice(0, limit)

    def gaps(self, *, limit: int | None = None, as_of: int | None = None, tz: str | None = None) -> pa.Table:
        """`start, end, cause, missed`: outages, limit notices and unlikely silences in the posts' collections."""
        from tweetlake.analysis.gaps import gaps

        selected = self._select(as_of, tz, limit, "collection")
        copies = select(selected.snapshot, parse(""), zone_named(None), selected.as_of, every_copy=True)
        return gaps(selected, copies).slice(0, limit)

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

        table = top(selected := self._select(as_of, tz, limit, field), field, limit, span, prefix)
        is_written = field not in HANDLES_AND_LINKS and table["value"].type == pa.string()
        return masked_if(mask and is_written, table, selected, "value")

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

        selected = self._select(as_of, tz, limit)
        return masked_if(mask, related(selected, hashtag, threshold, limit), selected, "hashtag")

    def topics(
        self, *, mask: bool = False, limit: int | None = None, as_of: int | None = None, tz: str | None = None
    ) -> pa.Table:
        """`word, score`: the words that set the posts apart from one another, weighted by the posts' impact."""
        from tweetlake.ranking.topics import topics

        selected = self._select(as_of, tz, limit)
        return masked_if(mask, topics(selected, limit), selected, "word")

    def grid(
        self, cell: float = 1, *, limit: int | None = None, as_of: int | None = None, tz: str | None = None
    ) -> pa.Table:
        """`lat, lon, count, west, south, east, north`: the posts with a point, in cells of so many degrees."""
        from tweetlake.analysis.grid import grid

        return grid(self._select(as_of, tz, limit), cell, limit)

    @property
    def links(self) -> "Links":
        """Has `resolve`, `archive`, `pages`, `list` and `report`."""
        from tweetlake.links.questions import Links

        return Links(lambda limit: self._select(None, None, limit), self._tree, zone_named(self.tz))

    def enrich(
        self,
        steps: Sequence[str] | str | None = None,
        *,
        as_of: int | None = None,
        tz: str | None = None,
        **options: Any,
    ) -> pa.Table:
        """Adds columns to the posts that lack them, and returns `step, posts, skipped`.

        `steps` are `clean`, `entities`, `language`, `places` and `spam`, by default all. It also takes `model`,
        `model_languages`, `remove_banned`, `again`, `workers`, `engine`, `master` and `progress`.
        """
        from tweetlake.enrich.run import enrich
        from tweetlake.runtime.spark import spark_for

        with spark_for(options.pop("engine", None), options.pop("master", None)) as spark:
            return enrich(self._every_copy(as_of, tz), steps, spark=spark, **options)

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

        themes = Themes(selected := self._select(as_of, tz, limit), count, seed)
        table = themes.described(selected)
        if save:
            from tweetlake.write.annotating import annotate_all

            annotate_all(self._every_copy(as_of, tz), "themes", themes.columns_for)
        return table.slice(0, limit)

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
        from tweetlake.write.annotating import annotate_all

        classifier = Classifier(selected := self._select(as_of, tz, limit), seed)
        table = classifier.described(selected)
        if not dry_run:
            annotate_all(self._every_copy(as_of, tz), "classify", classifier.columns_for)
        return table.slice(0, limit)

    def withdraw(self, **options: Any) -> pa.Table:
        """`Lake.withdraw`, for this query."""
        if self.as_of is not None:
            raise UsageError("A withdrawal takes the lake as it is now. For the posts of earlier loads, add load:..N.")
        return self._withdraw(self.query, **{"tz": self.tz} | options)

    def release(self, output: str | os.PathLike[str], *, as_of: int | None = None, tz: str | None = None) -> pa.Table:
        """Writes the ids and a datasheet to a new folder. Returns how many there are, and how many were left out."""
        from tweetlake.compliance.release import release

        return release(self._select(as_of, tz), self._tree, zone_named(tz or self.tz), Path(output).expanduser())

    def edges(self, kind: str, **options: Any) -> pa.Table:
        """`source, target, weight, source_name, target_name`, the heaviest first.

        `kind` is `retweet`, `reply`, `quote`, `mention`, `hashtag`, `coshare` or `social`. All questions about graphs
        take `window`, `with_retweets`, `with_hashtags` and `no_loops`.
        """
        return self._of_graph("edges", kind, **options)

    def rank(self, kind: str, **options: Any) -> pa.Table:
        """`node, name, rank, in_degree, out_degree`.

        Takes `by`, `iterations`, `damping`, `summary`, `weights`, `accounts`.
        """
        return self._of_graph("rank", kind, **options)

    def communities(self, kind: str, **options: Any) -> pa.Table:
        """`node, name, community`. Takes `method`, `iterations` and `seed`."""
        return self._of_graph("communities", kind, **options)

    def graph(self, kind: str, output: str | os.PathLike[str], **options: Any) -> pa.Table:
        """Writes a picture, a file for Gephi or a folder of CSV.

        Takes `nodes`, `seed`, `method`, and `by` as `rank` does.
        """
        return self._of_graph("graph", kind, output=output, **options)

    def index_scan(self, name: str, **options: Any) -> pa.Table:
        """`key, id` and the fields of an index of your own. It takes the options of `index_batches`."""
        return self.index_batches(name, **options).read_all()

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
        """An index's entries as a stream. `key` and each `FIELD=…` of `where` take a list, a range or a regex."""
        from tweetlake.runtime.streams import limited
        from tweetlake.user_indexes.scan import scan

        pairs = [f"{field}={value}" for field, value in where.items()] if isinstance(where, Mapping) else where
        conditions = [pairs] if isinstance(pairs, str) else pairs
        return limited(scan(self._select(as_of, tz, limit), name, key, conditions, zone_named(tz or self.tz)), limit)

    def search(self, *, sort: str = "newest", **options: Any) -> pa.Table:
        """The posts, by `newest`, `oldest`, `relevance`, `impact` or `importance`.

        It takes the options of `batches`.
        """
        return self.batches(sort=sort, **options).read_all()

    def batches(self, *, as_of: int | None = None, tz: str | None = None, **options: Any) -> pa.RecordBatchReader:
        """The posts as a stream. Without `sort` they come in the order of loading, in bounded memory.

        It takes `columns`, `limit` and `mask`. `raw` adds their source records, `matches` where the query's words
        stand, and without `sort`, `importance` adds theirs and their authors'. `weights` and `accounts` set how
        importance is worked out. `pages` gives the posts' linked pages instead; with `sort`, as in `search`, the
        query's words are then looked for in the pages.
        """
        from tweetlake.export import posts

        return posts.batches(self._asked(as_of, tz, options), posts.PostOptions(**options))

    def to_spark(
        self, session: Any, columns: Sequence[str] | None = None, *, as_of: int | None = None, tz: str | None = None
    ) -> Any:
        """The posts as a DataFrame of the SparkSession. Only the segments that hold them are read."""
        from tweetlake.query.to_spark import to_spark

        names = self.batches(columns=columns, limit=0).schema.names
        return to_spark(self._select(as_of, tz), session, names)

    def export(
        self,
        output: str | os.PathLike[str] | None,
        *,
        format: str | None = None,
        exact: bool = False,
        as_of: int | None = None,
        tz: str | None = None,
        **options: Any,
    ) -> pa.Table:
        """Writes the posts to a file, or with None to standard output. Returns `file, format, posts, columns`.

        It takes the options of `batches`.
        """
        from tweetlake.export import posts

        path = None if output is None else Path(output).expanduser()
        return posts.export(self._asked(as_of, tz, options), path, format, exact, posts.PostOptions(**options))

    def _asked(self, as_of: int | None, tz: str | None, options: Mapping[str, Any]) -> "Asked":
        from tweetlake.export.posts import Asked

        return Asked(self._select(as_of, tz, options.get("limit")), self._tree, zone_named(tz or self.tz))

    def _every_copy(self, as_of: int | None, tz: str | None) -> Callable[[], Selected]:
        """Selects afresh at each call, but never a post that was loaded after now."""
        pinned = self.last_load if as_of is None else as_of
        return lambda: select(self._latest(), self._tree, zone_named(tz or self.tz), pinned, every_copy=True)

    def _of_graph(
        self, question: str, kind: str, as_of: int | None = None, tz: str | None = None, **options: Any
    ) -> Any:
        from tweetlake.graph import questions as graphs

        selected = self._select(as_of, tz, options.get("limit"))
        return graphs.ask(getattr(graphs, question), graphs.OfPosts, selected, str(self), kind, **options)

    def _select(
        self, as_of: int | None, tz: str | None, limit: int | None = None, field: str | None = None
    ) -> Selected:
        check_limit(limit)
        key = self._latest(), self.as_of if as_of is None else as_of, zone_named(tz or self.tz)
        if field == "collection":
            # A post counts under each collection that holds it.
            return select(key[0], self._tree, key[2], key[1], every_copy=True)
        if (last := self._last) is None or last[0] != key:
            last = self._last = key, select(key[0], self._tree, key[2], key[1])
        return last[1]


def masked_if(mask: bool, table: pa.Table, selected: Selected, *columns: str) -> pa.Table:
    if not mask:
        return table
    from tweetlake.ranking.masking import masked

    return masked(table.to_reader(), selected.snapshot, columns).read_all()


def check_limit(limit: int | None) -> None:
    if limit is not None and limit < 0:
        raise UsageError(f"The limit is a number of rows, and {limit} is not one.")
