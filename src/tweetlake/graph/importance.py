"""Importance from 0 to 1: of a user by their counts, of a link by its share of uses, and of a post by both."""

import math
import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tweetlake.errors import UsageError, check_choice
from tweetlake.graph.accounts import Accounts, keep_latest, sightings
from tweetlake.graph.model import Nodes
from tweetlake.graph.post_edges import keys_by_post
from tweetlake.index.encoding import encode, fold_all
from tweetlake.index.keys import Keys
from tweetlake.index.reading import IndexFile
from tweetlake.query.fetch import annotations_for, fetch, scan
from tweetlake.query.selected import Selected
from tweetlake.runtime.arrays import LOW_HALF, NO_TIME, Ints, Numbers, join, offsets_of, to_ints, whole
from tweetlake.sources.user_table import read_table

COUNTS = ("followers", "friends", "statuses", "favourites", "listed")
WEIGHTS = dict(zip(COUNTS, (0.25, 0.25, 0.1, 0.25, 0.15), strict=True)) | {"author": 0.7, "url": 0.3}
_ACCOUNT_COLUMNS = {
    "id": "(author|user|account)?id(str)?",
    "handle": "author|handle|screenname|username|user",
    "followers": "followers?(count)?",
    "friends": "(friends?|following)(count)?",
    "statuses": "(statuses|status|tweets?|posts)(count)?",
    "favourites": "(favou?rites?|likes?)(count)?",
    "listed": "listed(count)?",
}


class Importance:
    def __init__(
        self, selected: Selected, weights: Mapping[str, float] | str | None, accounts: str | os.PathLike[str] | None
    ) -> None:
        accounts_file = None if accounts is None else Path(accounts).expanduser()
        self._selected, self._weights = selected, _weights(weights)
        self._accounts = Accounts(selected, {"author": sightings(selected, "author")})
        authors = join(self._accounts.numbers["author"])
        self._users = self._scaled(self._counts(authors, accounts_file))
        self._urls, linking, codes = keys_by_post(selected, "url")
        self._url_scores = np.bincount(codes, minlength=len(self._urls)) / max(len(codes), 1)
        best_urls = np.zeros(selected.size)
        np.maximum.at(best_urls, linking, self._url_scores[codes])
        # For each selected post, file after file.
        self.authors: Numbers = np.append(self._users, 0)[authors]
        self.posts: Numbers = self._weights["author"] * self.authors + self._weights["url"] * best_urls

    def posts_with_scores(self, columns: Sequence[str]) -> pa.RecordBatchReader:
        """The posts in the order of loading, with `importance` and `author_importance`."""
        post_ids, _, codes = keys_by_post(self._selected, "id")
        scores = {"importance": self.posts[order := np.argsort(codes)], "author_importance": self.authors[order]}
        schema = pa.schema(
            [*annotations_for(self._selected).schema_of(columns), *((name, pa.float64()) for name in scores)]
        )

        def batches() -> Iterator[pa.RecordBatch]:
            for posts in scan(self._selected, list(dict.fromkeys([*columns, "id"]))):
                ids = encode(whole(posts["id"]), "id")
                added = [_looked_up(post_ids, values, ids) for values in scores.values()]
                yield from pa.table([*posts.select(columns).columns, *added], schema=schema).to_batches()

        return pa.RecordBatchReader.from_batches(schema, batches())

    def scorer(self) -> Callable[[IndexFile, Ints], Numbers]:
        """Gives the importance of selected rows of a file."""
        rows_by_file = dict(self._selected.by_file())
        starts = dict(
            zip(rows_by_file, offsets_of(np.array([rows.size for rows in rows_by_file.values()])), strict=False)
        )
        return lambda file, rows: self.posts[starts[file] + rows_by_file[file].ranks(rows)]

    def of_nodes(self, nodes: Nodes) -> Numbers:
        """The importance of each node. An account or post that the selection only refers to has none."""
        if nodes.kinds is None:
            return _looked_up(self._accounts.keys, self._users, encode(nodes.ids(np.arange(nodes.size)), "id"))
        post_ids, _, codes = keys_by_post(self._selected, "id")
        tags, _, tag_codes = keys_by_post(self._selected, "hashtag")
        known = {
            "hashtag": (tags, np.bincount(tag_codes, minlength=len(tags)) / max(len(tag_codes), 1)),
            "post": (post_ids, self.posts[np.argsort(codes)]),
            "url": (self._urls, self._url_scores),
            "user": (self._accounts.keys, self._users),
        }
        scores, done = [], 0
        for kind, count in nodes.kinds.items():
            ids = pc.utf8_slice_codeunits(nodes.ids(np.arange(done, done := done + count)), len(kind) + 1)
            scores.append(_looked_up(*known[kind], encode(ids, "id" if kind in ("post", "user") else "text")))
        return np.concatenate(scores)

    def _counts(self, authors: Ints, accounts_file: Path | None) -> Ints:
        """Each account's counts, from its latest post that counts followers, or else from the file. -1 is unknown."""
        by_file = [(file, rows.array()) for file, rows in self._selected.by_file()]
        latest = np.full((len(self._accounts.keys), 2), NO_TIME)
        for has_followers in (False, True):
            latest[:, 0] = NO_TIME
            for number, ((file, rows), accounts) in enumerate(
                zip(by_file, self._accounts.numbers["author"], strict=True)
            ):
                wanted = np.where((file["followers"].code_of(rows) >= 0) == has_followers, rows, -1)
                keep_latest(latest, accounts, file.times[rows], wanted, number << 32)
        files = [file for file, _ in by_file]
        records = fetch(self._selected.snapshot.folder, files, latest[:, 1] >> 32, latest[:, 1] & LOW_HALF, COUNTS)
        counts = np.column_stack([to_ints(column) for column in records.columns])
        if accounts_file:
            counts = np.where(counts < 0, self._supplied(accounts_file), counts)
        if len(authors) and not (counts >= 0).any():
            raise UsageError(
                "Importance needs the authors' counts of followers, friends and the like, and "
                f"{'the file names none of these authors' if accounts_file else 'these posts have none'}. "
                "Give them with --accounts FILE, or rank by PageRank, which needs none: tweetlake rank social"
            )
        return counts

    def _supplied(self, path: Path) -> Ints:
        table = read_table(path, _ACCOUNT_COLUMNS, needs=[("id", "handle"), COUNTS])
        every = np.arange(len(self._accounts.keys))
        by_id = pc.index_in(self._accounts.keys.as_text(), table.ids("id"), skip_nulls=True)
        handles = fold_all(pc.utf8_ltrim(table.texts("handle"), "@").fill_null(""))
        by_handle = pc.index_in(fold_all(self._accounts.handles(every).cast(pa.string()).fill_null("\0")), handles)
        counts = np.column_stack([np.append(table.counts(name), -1) for name in COUNTS])
        return counts[to_ints(pc.coalesce(by_id, by_handle))]

    def _scaled(self, counts: Ints) -> Numbers:
        sums, known = counts.clip(0) @ np.array([self._weights[name] for name in COUNTS]), (counts >= 0).any(axis=1)
        if not known.any():
            return np.zeros(len(counts))
        low, high = sums[known].min(), sums[known].max()
        return np.where(known, (sums - low) / (high - low) if high > low else 1.0, 0.0)


def _looked_up(keys: Keys, scores: Numbers, wanted: tuple[Keys, Ints]) -> Numbers:
    return np.append(scores, 0.0)[keys.find(wanted[0])[wanted[1]]]


def _weights(given: Mapping[str, float] | str | None) -> dict[str, float]:
    try:
        if isinstance(given, str):
            given = {name.strip(): float(value) for name, value in (pair.split("=") for pair in given.split(","))}
    except ValueError:
        raise UsageError("--weights takes names and numbers, as in followers=0.5,friends=0,url=0.4.") from None
    for name, weight in (given or {}).items():
        check_choice("weight", name, WEIGHTS)
        if not 0 <= weight < math.inf:
            raise UsageError(f"A weight is a number from 0, and {weight} is not.")
    return WEIGHTS | dict(given or {})
