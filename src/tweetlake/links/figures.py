"""The link report's figures, for one way of dividing posts into groups."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any
from urllib.parse import quote

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tweetlake.index.definitions import TRAITS
from tweetlake.index.encoding import fold_all
from tweetlake.index.key_functions import hosts_of
from tweetlake.links.likeness import likeness
from tweetlake.links.uses import Uses
from tweetlake.runtime.arrays import (
    INT64_MAX,
    LOW_HALF,
    NO_TIME,
    Ints,
    Mask,
    Numbers,
    join,
    largest,
    run_starts,
    tally,
    to_arrow,
    to_ints,
    to_mask,
    unique,
    whole,
)
from tweetlake.store.link_tables import CAPTURES, LINKS, PAGES
from tweetlake.text.words import words_of

TOP = 10
_DAYS = (1, 5, 10, 30, 90, 180, 365)
_DAY = 86_400_000_000
# Figure, group's number, value, count, denominator, and whether it rests on a sample.
Row = tuple[str, int, str, int, int, bool]


class Facts:
    """What is known about each URL and each use, whatever the groups."""

    def __init__(self, uses: Uses, sample: pa.Array | None) -> None:
        """Gathers the facts. If `sample` lists URLs, all others count as unchecked."""
        self.uses = uses
        tables = [
            uses.known(LINKS, "final_url", "final_domain", "state", "status", "sampled"),
            uses.known(CAPTURES, "archived", "inexact", "snapshot_at", "sampled"),
            uses.known(PAGES, "published_at", "sampled"),
        ]
        if sample is not None:
            is_in = to_mask(pc.is_in(uses.urls, sample))
            tables = [table.take(pa.array(np.arange(len(is_in)), mask=~is_in)) for table in tables]
        self.links, self.captures, self.pages = tables
        # Intervals hold only if what was checked is a random sample of the whole.
        self.is_sample = [
            0 < table["sampled"].null_count < len(table) and (sample is not None or pc.all(table["sampled"]).as_py())
            for table in tables
        ]
        self.is_retweet = (
            join([file.numbers("traits", rows) for file, rows in uses.rows.items()]) & TRAITS["is:retweet"] > 0
        )

    @cached_property
    def post_sizes(self) -> tuple[Ints, Ints]:
        """The first use of each post, and its number of URLs."""
        firsts = np.flatnonzero(np.concatenate([np.zeros(0, bool), *map(run_starts, self.uses.rows.values())]))
        return firsts, np.diff(firsts, append=len(self.uses.codes))

    @cached_property
    def domains(self) -> dict[str, pa.DictionaryArray]:
        posted = {"domains": fold_all(hosts_of(self.uses.urls).fill_null("")).dictionary_encode()}
        final = whole(self.links["final_domain"])
        return posted | ({"final_domains": final.dictionary_encode()} if final.null_count < len(final) else {})

    @cached_property
    def has_keyword(self) -> Mask:
        """For each use: whether its address, or the one that it led to, has every word of its collection's keyword."""
        found = []
        texts, finals = self.uses.urls, whole(self.links["final_url"])
        if finals.null_count < len(finals):
            texts = pc.binary_join_element_wise(texts, finals, " ", null_handling="replace")
        texts, done = pc.ascii_lower(texts), 0
        for file, rows in self.uses.rows.items():
            codes, index = self.uses.codes[done : (done := done + len(rows))], file["collection"]
            packed = np.sort(index.code_of(rows) << 32 | np.arange(len(rows)))
            has = np.zeros(len(rows), bool)
            cuts = packed.searchsorted(np.arange(1, len(index.keys)) << 32)
            for name, places in zip(index.keys.as_text().to_pylist(), np.split(packed & LOW_HALF, cuts), strict=True):
                keyword = self.uses.snapshot.manifest.collections[name].get("keyword") or name
                addresses = texts.take(to_arrow(codes[places]))
                words = [f"{word}|{quote(word).lower()}" for word in words_of(keyword)]
                has[places] = (
                    np.all([to_mask(pc.match_substring_regex(addresses, word)) for word in words], axis=0)
                    if words
                    else False
                )
            found.append(has)
        return np.concatenate([np.zeros(0, bool), *found])

    @cached_property
    def likeness(self) -> Numbers:
        return likeness(self.uses)


class Figures:
    def __init__(self, facts: Facts, groups: Ints, posts: Ints) -> None:
        """`groups` has each use's group, and `posts` each group's number of posts."""
        self._facts, self._groups, self._posts = facts, groups, posts
        self._pairs_of_uses = groups << 32 | facts.uses.codes
        # A unique URL is one pair of a group and a URL.
        self._pairs, self._uses = tally(self._pairs_of_uses, len(facts.uses.urls) if len(posts) == 1 else 1 << 62)
        self._owners, self._urls = self._pairs >> 32, self._pairs & LOW_HALF
        self._all, self._unique = self._sum(groups), self._sum(self._owners)

    def rows(self) -> Iterator[Row]:
        facts = self._facts
        firsts, sizes = facts.post_sizes
        linking = self._sum(self._groups[firsts])
        yield from self._shares("posts_with_urls", "with URLs", linking, self._posts)
        yield from self._shares("posts_by_urls", "0", self._posts - linking, self._posts)
        yield from self._spread(
            "posts_by_urls", self._groups[firsts], sizes.clip(max=5) - 1, ["1", "2", "3", "4", "5 or more"], self._posts
        )
        yield from self._shares("unique_urls", "unique", self._unique, self._all)
        yield from self._statuses()
        yield from self._tops()
        yield from self._shares("keyword", "all URLs", self._sum(self._groups[facts.has_keyword]), self._all)
        yield from self._shares(
            "keyword", "unique URLs", self._sum(unique(self._pairs_of_uses[facts.has_keyword]) >> 32), self._unique
        )
        yield from self._archived()
        yield from self._intervals()
        known = np.flatnonzero(~np.isnan(facts.likeness))
        labels = [f"{tenth / 10:.1f} to {(tenth + 1) / 10:.1f}" for tenth in range(10)]
        yield from self._spread(
            "likeness", self._groups[known], (facts.likeness[known] * 10).astype(int).clip(max=9), labels
        )

    def _statuses(self) -> Iterator[Row]:
        links, is_sample = self._facts.links, self._facts.is_sample[0]
        checked = np.flatnonzero(to_mask(links["state"].is_valid())[self._urls])
        total = self._sum(owners := self._owners[checked])
        yield from self._shares("checked", "checked", total, self._unique)
        yield from self._shares("checked", "unchecked", self._unique - total, self._unique)
        codes, labels = self._status_codes(checked)
        yield from self._spread("status", owners, codes, labels, is_sample=is_sample)
        states = whole(links["state"].take(self._urls[checked])).dictionary_encode()
        yield from self._spread(
            "state", owners, to_ints(states.indices), states.dictionary.to_pylist(), is_sample=is_sample
        )
        is_200 = to_ints(links["status"])[self._urls[checked]] == 200
        yield from self._shares("answer_200", "200", self._sum(owners[is_200]), total, is_sample)

    def _status_codes(self, places: Ints) -> tuple[Ints, list[str]]:
        """Codes and labels for links' HTTP statuses. A link without a status goes by its state."""
        links = self._facts.links.select(["status", "state"]).take(self._urls[places])
        values = whole(pc.coalesce(links["status"].cast(pa.string()), links["state"], "unchecked"))
        labels = sorted(pc.unique(values).to_pylist())
        return to_ints(pc.index_in(values, pa.array(labels, pa.string()))), labels

    def _tops(self) -> Iterator[Row]:
        facts = self._facts
        retweeted, counts = tally(self._pairs_of_uses[facts.is_retweet], 1 << 62)
        retweets = self._sum(self._groups[facts.is_retweet])
        yield from self._top("top_urls", self._pairs, self._uses, facts.uses.urls, self._all)
        yield from self._top("top_urls_in_retweets", retweeted, counts, facts.uses.urls, retweets)
        for name, domains in facts.domains.items():
            codes = to_ints(domains.indices)
            for among, pairs in (
                ("", self._pairs_of_uses),
                ("_of_unique_urls", self._pairs),
                ("_in_retweets", self._pairs_of_uses[facts.is_retweet]),
            ):
                known = pairs[codes[pairs & LOW_HALF] >= 0] if domains.null_count else pairs
                found = tally(
                    known >> 32 << 32 | codes[known & LOW_HALF], len(codes) if len(self._posts) == 1 else 1 << 62
                )
                yield from self._top(f"top_{name}{among}", *found, domains.dictionary, self._sum(known >> 32))

    def _archived(self) -> Iterator[Row]:
        captures, is_sample = self._facts.captures, self._facts.is_sample[1]
        names = ["yes", "no", "excluded", "unknown", "unchecked"]
        answers = to_ints(pc.index_in(captures["archived"], pa.array(names)), 4)[self._urls]
        yield from self._spread("archive_checked", self._owners, answers, names)
        yield from self._shares(
            "archive_checked",
            "no, but an inexact capture",
            self._sum(self._owners[to_mask(captures["inexact"])[self._urls]]),
            self._unique,
        )
        settled, is_kept = np.flatnonzero(answers < 3), answers == 0
        yield from self._shares(
            "archived", "archived", self._sum(self._owners[is_kept]), self._sum(self._owners[settled]), is_sample
        )
        codes, labels = self._status_codes(settled)
        for code, label in enumerate(labels):
            with_status = settled[codes == code]
            yield from self._shares(
                "archived_by_status",
                label,
                self._sum(self._owners[with_status[is_kept[with_status]]]),
                self._sum(self._owners[with_status]),
                is_sample,
            )
        yield from self._top(
            "top_archived_urls", self._pairs[is_kept], self._uses[is_kept], self._facts.uses.urls, self._all
        )

    def _intervals(self) -> Iterator[Row]:
        facts = self._facts
        dated = to_ints(facts.pages["published_at"].cast(pa.timestamp("us")), NO_TIME)
        captured = to_ints(facts.captures["snapshot_at"], NO_TIME)
        matters = np.flatnonzero(((dated != NO_TIME) | (captured != NO_TIME))[facts.uses.codes])
        pairs, places = np.unique(self._pairs_of_uses[matters], return_inverse=True)
        posted, times = np.full(len(pairs), INT64_MAX), facts.uses.times[matters]
        np.minimum.at(posted, places, np.where(times == NO_TIME, INT64_MAX, times))
        ends = {
            "post": np.where(posted == INT64_MAX, NO_TIME, posted),
            "page": dated[pairs & LOW_HALF],
            "capture": captured[pairs & LOW_HALF],
        }
        labels = [*(f"up to {days} day{'s' if days > 1 else ''}" for days in _DAYS), f"over {_DAYS[-1]} days"]
        for first, second in (("post", "page"), ("post", "capture"), ("page", "capture")):
            known = (ends[first] != NO_TIME) & (ends[second] != NO_TIME)
            # A page has only a day, so it is compared with the other's day.
            unit = _DAY if "page" in (first, second) else 1
            days = np.abs(ends[second][known] // unit - ends[first][known] // unit) / (_DAY // unit)
            is_sample = facts.is_sample[1 if second == "capture" else 2]
            yield from self._spread(
                f"{first}_to_{second}", pairs[known] >> 32, np.searchsorted(_DAYS, days), labels, is_sample=is_sample
            )

    def _sum(self, groups: Ints) -> Ints:
        return np.bincount(groups, minlength=len(self._posts)) if len(self._posts) != 1 else np.array([len(groups)])

    def _shares(self, figure: str, value: str, counts: Ints, totals: Ints, is_sample: Any = False) -> Iterator[Row]:
        for group in np.flatnonzero(totals).tolist():
            yield figure, group, value, int(counts[group]), int(totals[group]), bool(is_sample)

    def _spread(
        self,
        figure: str,
        groups: Ints,
        codes: Ints,
        labels: Sequence[str],
        totals: Ints | None = None,
        is_sample: Any = False,
    ) -> Iterator[Row]:
        counts = np.bincount(groups * len(labels) + codes, minlength=len(self._posts) * len(labels)).reshape(
            len(self._posts), len(labels)
        )
        for code, label in enumerate(labels):
            yield from self._shares(
                figure, label, counts[:, code], counts.sum(axis=1) if totals is None else totals, is_sample
            )

    def _top(self, figure: str, pairs: Ints, counts: Ints, texts: pa.Array, totals: Ints) -> Iterator[Row]:
        cuts = pairs.searchsorted(np.arange(len(self._posts) + 1) << 32)
        for group in np.flatnonzero(np.diff(cuts)).tolist():
            span = slice(cuts[group], cuts[group + 1])
            best = largest(counts[span], TOP)
            table = pa.table({"count": counts[span][best], "value": texts.take(to_arrow(pairs[span][best] & LOW_HALF))})
            order = pc.select_k_unstable(table, TOP, [("count", "descending"), ("value", "ascending")])
            for row in table.take(order).to_pylist():
                yield figure, group, row["value"], row["count"], int(totals[group]), False
