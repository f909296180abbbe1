"""The selected posts' links and pages as tables, and searching those pages."""

from datetime import UTC

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tweetlake.errors import QueryError
from tweetlake.index.catalog import open_pages
from tweetlake.links.likeness import mean_likeness
from tweetlake.links.uses import Uses
from tweetlake.query.indexes import Indexes
from tweetlake.query.matchers import AnyOf
from tweetlake.query.plan import Planner
from tweetlake.query.rows import Rows
from tweetlake.query.selected import Selected
from tweetlake.query.syntax import AND, Group, Node, conjuncts, terms_of
from tweetlake.runtime.arrays import Ints, largest, offsets_of, to_mask, whole
from tweetlake.store.link_tables import CAPTURES, LINKS, PAGES

PAGE_COLUMNS = [name for name in PAGES.schema.names[1:] if name not in ("sampled", "problem")]


def list_links(selected: Selected, sample: int | None, seed: int, limit: int | None) -> pa.Table:
    codes = _most_posted(uses := Uses(selected), uses.sample(sample, seed), limit)
    links = uses.known(
        LINKS, "final_url", "final_domain", "state", "status", "hops", "checked_at", "chain", "problem", codes=codes
    )
    captures = uses.known(CAPTURES, "archived", "snapshot_at", "inexact", "snapshot_url", codes=codes)
    pages = uses.known(PAGES, "title", "published_at", "modified_at", codes=codes)
    columns = {"url": uses.urls.take(codes), "posts": uses.posts[codes]}
    for table, names in (
        (links, slice(6)),
        (captures, slice(2)),
        (pages, slice(3)),
        (captures, slice(2, None)),
        (links, slice(6, None)),
    ):
        columns |= {name: table[name] for name in table.column_names[names]}
    return pa.table(
        columns | {"state": links["state"].fill_null("unchecked"), "similarity": mean_likeness(uses).take(codes)}
    )


def split_query(query: Node) -> tuple[Node, Node]:
    """Splits a query into the terms about posts, and the words to find in pages."""
    about_posts: list[Node] = []
    about_pages: list[Node] = []
    for conjunct in conjuncts(query):
        kinds = {term.operator is None for term in terms_of(conjunct)}
        if len(kinds) > 1:
            raise QueryError(
                "With --pages, words are found in pages and other terms in posts, so one OR cannot join both."
            )
        (about_pages if True in kinds else about_posts).append(conjunct)
    return Group(AND, tuple(about_posts)), Group(AND, tuple(about_pages))


def list_pages(selected: Selected, wanted_words: Node, limit: int | None) -> pa.Table:
    """The pages of the selected posts that have the words, the most posted first, each with its posts' ids."""
    uses, snapshot = Uses(selected), selected.snapshot
    matcher = Planner({}, UTC, lambda kind: AnyOf([]), lambda term, matcher: matcher, Indexes()).plan(wanted_words)
    found = [pa.array([], pa.string())]
    for file in (open_pages(snapshot.folder, table_file) for table_file in PAGES.files(snapshot.manifest)):
        rows = matcher.step(file).narrow(Rows(0, file.rows)).array()
        found.append(file["id"].keys.texts_at(file["id"].code_of(rows)).cast(pa.string()))
    is_wanted = to_mask(pc.is_in(uses.urls, pa.concat_arrays(found))) & to_mask(
        uses.known(PAGES, "warc")["warc"].is_valid()
    )
    codes = _most_posted(uses, np.flatnonzero(is_wanted), limit)
    ranks = np.full(len(uses.urls), -1)
    ranks[codes] = np.arange(len(codes))
    shown = np.flatnonzero(ranks[uses.codes] >= 0)
    shown = shown[np.lexsort((uses.times[shown], ranks[uses.codes[shown]]))]
    offsets = offsets_of(uses.posts[codes])
    pages = uses.known(PAGES, *PAGE_COLUMNS, codes=codes)
    return pa.table(
        {"url": uses.urls.take(codes), "posts": uses.posts[codes]}
        | {name: pages[name] for name in PAGE_COLUMNS}
        | {
            "similarity": mean_likeness(uses).take(codes),
            "post_ids": pa.ListArray.from_arrays(offsets, uses.read(shown, "id")),
        }
        | {"collection": uses.read(shown[offsets[:-1]], "collection")}
    )


def _most_posted(uses: Uses, codes: Ints, limit: int | None) -> Ints:
    codes = codes[largest(uses.posts[codes], len(codes) if limit is None else limit)]
    table = pa.table({"posts": uses.posts[codes], "url": uses.urls.take(codes)})
    order: Ints = codes[whole(pc.sort_indices(table, [("posts", "descending"), ("url", "ascending")])).to_numpy()][
        :limit
    ]
    return order
