"""Hashtags that are used together with one, by the Jaccard index of their sets of posts."""

import numpy as np
import pyarrow as pa

from tweetlake.analysis.keyed import add_up, count_keys, values_of
from tweetlake.errors import UsageError
from tweetlake.index.reading import IndexFile
from tweetlake.query.matchers import HasKey
from tweetlake.query.rows import Rows
from tweetlake.query.selected import Selected
from tweetlake.query.values import exactly
from tweetlake.runtime.arrays import Ints, to_arrow
from tweetlake.store.folder import Folder
from tweetlake.text.fold import fold

_FIELD = "hashtag"


def related(selected: Selected, hashtag: str, threshold: float, limit: int | None) -> pa.Table:
    if not (tag := fold(hashtag).removeprefix("#")):
        raise UsageError("Name a hashtag. In a shell, put quotes around one that starts with #.")
    folder = selected.snapshot.folder
    tagged = selected.narrowed(HasKey(_FIELD, exactly(tag)))
    keys, together, _ = add_up([count_keys(folder, file, _FIELD, rows) for file, rows in tagged.by_file()])
    # The union holds at least the tag's posts, which rules most companions out before they are looked up.
    possible = together / max(tagged.size, 1) >= threshold
    possible[list(keys.exactly(tag))] = False
    keys, together = keys.subset(np.flatnonzero(possible)), together[possible]
    totals = np.zeros(len(keys), np.int64)
    for file, rows in selected.by_file():
        codes = file[_FIELD].keys.find(keys)
        totals[codes >= 0] += _posts_with(folder, file, rows, codes[codes >= 0])
    jaccard = together / (tagged.size + totals - together)
    order = np.argsort(-jaccard, kind="stable")[: int((jaccard >= threshold).sum())][:limit]
    columns = [values_of("folded", keys, order), to_arrow(together[order]), to_arrow(jaccard[order])]
    return pa.Table.from_arrays(columns, ["hashtag", "count", "jaccard"])


def _posts_with(folder: Folder, file: IndexFile, rows: Rows, codes: Ints) -> Ints:
    """How many of the rows have each key, by reading the keys' entries or the rows' keys, whichever are fewer."""
    index = file[_FIELD]
    if rows.size == file.rows:
        return index.counts.take(codes)
    if index.estimate(codes) < min(rows.size, file.rows - rows.size):
        places, entries = index.pairs(codes)
        return np.bincount(places[rows.contains(entries)], minlength=len(codes))
    counted = count_keys(folder, file, _FIELD, rows)
    counts = np.zeros(len(index.keys), np.int64)
    counts[counted.codes] = counted.counts
    return counts[codes]
