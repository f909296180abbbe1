"""The link report as one table: every figure in total, by year, by collection and by category."""

import math
from collections.abc import Callable, Iterator
from datetime import tzinfo
from typing import Any

import numpy as np
import pyarrow as pa

from tweetlake.analysis.counts import periods_of, timeline
from tweetlake.analysis.top import top
from tweetlake.links.figures import Facts, Figures
from tweetlake.links.uses import Uses
from tweetlake.query.fetch import in_threads
from tweetlake.query.select import select
from tweetlake.query.selected import Selected
from tweetlake.query.snapshot import Snapshot
from tweetlake.query.syntax import AND, Group, Node, Term
from tweetlake.runtime.arrays import Ints, join, to_ints

# In the order in which they are shown.
TITLES = {
    "posts_with_urls": "Posts with URLs",
    "posts_by_urls": "Posts by number of URLs",
    "unique_urls": "Unique URLs among all URLs",
    "checked": "Unique URLs that were checked",
    "answer_200": "Checked URLs that answer 200",
    "status": "Checked URLs by status code",
    "state": "Checked URLs by state",
    "top_urls": "Top URLs",
    "top_urls_in_retweets": "Top URLs in retweets",
    **{
        f"top_{name}{among}": f"Top {name.replace('_', ' ')}{title}"
        for name in ("domains", "final_domains")
        for among, title in (
            ("", " among all URLs"),
            ("_of_unique_urls", " among unique URLs"),
            ("_in_retweets", " in retweets"),
        )
    },
    "keyword": "URLs that contain the collection's keyword",
    "archive_checked": "Unique URLs by what the Wayback Machine answered",
    "archived": "URLs that the Wayback Machine can give back, of those with a clear answer",
    "archived_by_status": "URLs that the Wayback Machine can give back, by status code",
    "top_archived_urls": "Top archived URLs",
    "post_to_page": "Time between the first post and the page's date",
    "post_to_capture": "Time between the first post and the capture",
    "page_to_capture": "Time between the page's date and the capture",
    "likeness": "How like their pages the posts are, by TF-IDF cosine",
}
_SCHEMA = pa.schema(
    dict.fromkeys(("figure", "by", "group", "value"), pa.string())
    | dict.fromkeys(("count", "of"), pa.int64())
    | dict.fromkeys(("share", "low", "high"), pa.float64())
    | {"title": pa.string()}
)
# What divides posts, the groups' names, and their figures.
_Division = tuple[str, list[str], Figures]


def report(
    snapshot: Snapshot, query: Node, zone: tzinfo, as_of: int | None, sample: int | None, seed: int, only: str | None
) -> pa.Table:
    def rows_of(division: Callable[[], _Division]) -> list[dict[str, Any]]:
        by, names, figures = division()
        return [
            dict(
                zip(
                    _SCHEMA.names,
                    (
                        figure,
                        by,
                        names[group],
                        value,
                        count,
                        of,
                        count / of,
                        *_interval(count, of, is_sample),
                        TITLES[figure],
                    ),
                    strict=True,
                )
            )
            for figure, group, value, count, of, is_sample in figures.rows()
        ]

    rows = [
        row
        for found in in_threads(rows_of, _divisions(snapshot, query, zone, as_of, sample, seed, only))
        for row in found
    ]
    order = list(TITLES)
    return pa.Table.from_pylist(sorted(rows, key=lambda row: order.index(row["figure"])), _SCHEMA)


def _divisions(
    snapshot: Snapshot, query: Node, zone: tzinfo, as_of: int | None, sample: int | None, seed: int, only: str | None
) -> Iterator[Callable[[], _Division]]:
    def facts_of(selected: Selected) -> Facts:
        return Facts(Uses(selected), sampled)

    def as_one(by: str, name: str, facts: Facts) -> Callable[[], _Division]:
        return lambda: (
            by,
            [name],
            Figures(facts, np.zeros(len(facts.uses.codes), np.int64), np.array([facts.uses.selected.size])),
        )

    selected = select(snapshot, query, zone, as_of)
    whole = Uses(selected)
    sampled = None if sample is None else whole.urls.take(whole.sample(sample, seed))
    facts = Facts(whole, sampled)
    if only in (None, "total"):
        yield as_one("total", "all", facts)
    if only == "total":
        return

    years, bounds = timeline(selected, "year", zone), periods_of(selected, "year", zone).bounds
    # Posts without a time fall before the first year, and wrap round to the group after the last.
    of_year = (bounds.searchsorted(whole.times, "right") - 1) % max(len(bounds), 1)
    names = [name or "no time" for name in years["period"].to_pylist()]
    if only in (None, "year"):
        yield lambda: ("year", names, Figures(facts, of_year, to_ints(years["count"])))
    if only == "year":
        return

    copies = select(snapshot, query, zone, as_of, every_copy=True)
    of_copies, sizes = (
        facts if copies.size == selected.size else facts_of(copies),
        top(copies, "collection", None, False).sort_by("value"),
    )
    collections = sizes["value"].to_pylist()
    if only in (None, "collection"):
        groups = _collections_of(of_copies.uses, collections)
        yield lambda: ("collection", collections, Figures(of_copies, groups, to_ints(sizes["count"])))
    if only not in (None, "category"):
        return

    for category in sorted(
        {snapshot.manifest.collections[name].get("category") for name in collections} - {None}, key=str
    ):
        quoted = '"' + str(category).replace("\\", "\\\\").replace('"', '\\"') + '"'
        in_category = Group(AND, (Term("category", quoted, f"category:{quoted}", 0), query))
        yield as_one("category", str(category), facts_of(select(snapshot, in_category, zone, as_of)))


def _collections_of(uses: Uses, names: list[str]) -> Ints:
    places = {name: place for place, name in enumerate(names)}
    return join(
        [
            np.array([places.get(name, 0) for name in file["collection"].keys.as_text().to_pylist()])[
                file["collection"].code_of(rows)
            ]
            for file, rows in uses.rows.items()
        ]
    )


def _interval(count: int, of: int, is_sample: bool) -> tuple[float | None, float | None]:
    """Wilson's 95% confidence interval for a share."""
    if not is_sample:
        return None, None
    squared = 1.959964**2
    spread = math.sqrt(squared * (count * (of - count) / of + squared / 4))
    return max(0, (count + squared / 2 - spread) / (of + squared)), min(
        1, (count + squared / 2 + spread) / (of + squared)
    )
