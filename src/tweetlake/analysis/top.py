"""The commonest values of a field."""

import numpy as np
import pyarrow as pa

from tweetlake.analysis.keyed import Tally, add_up, count_keys, keyed_rows, values_of
from tweetlake.errors import UsageError
from tweetlake.index.reading import IndexFile
from tweetlake.model.post import TIME
from tweetlake.query.rows import Rows
from tweetlake.query.selected import Selected
from tweetlake.runtime.arrays import INT64_MAX, NO_TIME, Ints, is_among, to_arrow
from tweetlake.store.folder import Folder
from tweetlake.text.fold import fold

# Below this many keys in all, adding them all up is quicker than narrowing them down first.
_FEW_KEYS = 3000
_FROM_TEXT = {
    *("word", "hashtag", "cashtag", "mention", "url", "domain"),
    *("lemma", "person", "organization", "location", "text_masked", "text_plain", "text_tagged"),
}
HANDLES_AND_LINKS = {"author", "mention", "to", "retweets_of", "quote_of_author", "url", "domain", "final_domain"}


def top(selected: Selected, field: str, limit: int | None, span: bool, prefix: str = "") -> pa.Table:
    asked = field
    field, kind, *_ = selected.snapshot.indexes.at(selected.as_of).named(field)
    folder = selected.snapshot.folder
    if field in _FROM_TEXT and selected.snapshot.may_conceal:
        from tweetlake.query.concealment import Concealment

        selected = Concealment(selected).without_concealed_quotes()
    tallies = [count_keys(folder, file, field, rows) for file, rows in selected.by_file()]
    if prefix:
        if kind not in ("text", "folded"):
            raise UsageError(f"A prefix is the start of a text, and the values of {asked} are not texts.")
        tallies = [
            _starting_with(tally, fold(prefix) if kind == "folded" or field == "word" else prefix) for tally in tallies
        ]
    if limit and sum(len(tally.codes) for tally in tallies) > _FEW_KEYS:
        tallies = _contenders(tallies, limit)
    keys, totals, places = add_up(tallies)
    # Codes ascend with their keys, so a stable sort breaks ties by value.
    order = np.argsort(-totals, kind="stable")[:limit]
    columns = {"value": values_of(kind, keys, order), "count": to_arrow(totals[order])}
    if span:
        first, last = np.full(len(keys), INT64_MAX), np.full(len(keys), NO_TIME)
        for (file, rows), tally, where in zip(selected.by_file(), tallies, places, strict=True):
            firsts, lasts = _spans(folder, file, field, rows)
            first[where] = np.minimum(first[where], firsts[tally.codes])
            last[where] = np.maximum(last[where], lasts[tally.codes])
        unknown = last[order] == NO_TIME
        columns |= {
            name: pa.array(times[order], TIME, mask=unknown) for name, times in (("first", first), ("last", last))
        }
    return pa.Table.from_arrays(list(columns.values()), list(columns))


def _starting_with(tally: Tally, prefix: str) -> Tally:
    codes = tally.keys.starting_with(prefix)
    wanted = slice(*tally.codes.searchsorted((codes.start, codes.stop)))
    return Tally(tally.keys, tally.codes[wanted], tally.counts[wanted])


def _contenders(tallies: list[Tally], limit: int) -> list[Tally]:
    """The tallies cut down to keys that include the first `limit` overall.

    The sums of each file's leaders give a total that the winners must reach. A key that reaches it has at least
    its share of it in some file, so no other key has to be compared across files.
    """
    leaders = [_at_least(tally, _nth_largest(tally.counts, limit), limit) for tally in tallies]
    floor = _nth_largest(add_up(leaders)[1], limit)
    # Files with larger counts take a larger share. The shares add up to the floor.
    weights = np.array([tally.counts.sum() for tally in leaders]) + 1e-9
    shares = np.ceil(floor * weights / weights.sum() - 1e-6).astype(np.int64).tolist()
    keys, _, _ = add_up([_at_least(tally, share) for tally, share in zip(tallies, shares, strict=True)])
    if len(keys) * 2 > max(len(tally.codes) for tally in tallies):
        return tallies
    cut = []
    for tally in tallies:
        codes = tally.keys.find(keys)
        codes = codes[is_among(codes, tally.codes)]
        cut.append(Tally(tally.keys, codes, tally.counts[tally.codes.searchsorted(codes)]))
    return cut


def _nth_largest(counts: Ints, n: int) -> int:
    if len(counts) < n:
        return 0
    # Most counts are small, and selecting among many equal values is slow.
    if len(large := counts[counts > counts.mean()]) >= n:
        counts = large
    return int(np.partition(counts, -n)[-n])


def _at_least(tally: Tally, count: int, limit: int | None = None) -> Tally:
    wanted = np.flatnonzero(tally.counts >= count)
    if limit is not None and len(wanted) > limit:
        wanted = np.sort(wanted[np.argsort(-tally.counts[wanted], kind="stable")[:limit]])
    return Tally(tally.keys, tally.codes[wanted], tally.counts[wanted])


def _spans(folder: Folder, file: IndexFile, field: str, rows: Rows) -> tuple[Ints, Ints]:
    """The earliest and latest time of each key of a file."""
    first, last = np.full(len(file[field].keys), INT64_MAX), np.full(len(file[field].keys), NO_TIME)
    for keyed, codes in keyed_rows(folder, file, field, rows.between(file.first_timed, file.rows)):
        times = file.times[keyed]
        np.minimum.at(first, codes, times)
        np.maximum.at(last, codes, times)
    return first, last
