"""The selected posts themselves, in order."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from tweetlake.index.encoding import unite
from tweetlake.index.reading import IndexFile
from tweetlake.query.fetch import annotations_for, fetch_shown
from tweetlake.query.rows import Rows
from tweetlake.query.selected import Selected
from tweetlake.query.syntax import Node
from tweetlake.runtime.arrays import Ints, Numbers, join, largest, tally, to_arrow

# The orders that add a column.
_SCORED = {
    "relevance": pa.field("score", pa.float64()),
    "impact": pa.field("impact", pa.int64()),
    "importance": pa.field("importance", pa.float64()),
}
_BATCH_POSTS = 1 << 16


class _Candidates(NamedTuple):
    rows: Ints
    # What the rows are sorted by, the largest first.
    merits: Numbers


def search(
    selected: Selected, query: Node, sort: str, limit: int | None, columns: Sequence[str], **settings: Any
) -> pa.RecordBatchReader:
    """Streams the selected posts in the order `sort`. Ties go to the larger id."""
    files = [file for file, _ in selected.by_file()]
    limit = selected.size if limit is None else limit
    candidates_in = (
        _by_score(selected, query, sort, settings) if sort in _SCORED else _newest if sort == "newest" else _oldest
    )
    candidates = [candidates_in(file, rows, limit) for file, rows in selected.by_file()] if limit else []
    rows, merits = join([found.rows for found in candidates]), join([found.merits for found in candidates])
    file_of = np.repeat(np.arange(len(candidates)), [len(found.rows) for found in candidates])
    best = largest(merits, limit)
    rows, merits, file_of = rows[best], merits[best], file_of[best]
    order = np.lexsort((_id_ranks(files, file_of, rows), merits))[::-1][:limit]
    annotations = annotations_for(selected)
    schema = annotations.schema_of(columns)
    if sort in _SCORED:
        # The order's column takes the place of a user's column of that name.
        columns = [name for name in columns if name != _SCORED[sort].name] or ["id"]
        schema = annotations.schema_of(columns).append(_SCORED[sort])

    def batches() -> Iterator[pa.RecordBatch]:
        for start in range(0, len(order), _BATCH_POSTS):
            page = order[start : start + _BATCH_POSTS]
            posts = fetch_shown(selected, files, file_of[page], rows[page], columns)
            yield from (
                posts.append_column(_SCORED[sort], to_arrow(merits[page])) if sort in _SCORED else posts
            ).to_batches()

    return pa.RecordBatchReader.from_batches(schema, batches())


def _newest(file: IndexFile, rows: Rows, limit: int) -> _Candidates:
    last = rows.last(limit)
    return _Candidates(last, file.times[last])


def _oldest(file: IndexFile, rows: Rows, limit: int) -> _Candidates:
    timed = rows.between(file.first_timed, file.rows)
    first = timed.first(limit)
    if len(first):
        # Among posts of the same time the larger id wins, and it has the later row.
        first = timed.between(0, int(file.times.searchsorted(file.times[first[-1]], "right"))).array()
    untimed = rows.between(0, file.first_timed).last(limit - len(first)) if len(first) < limit else first[:0]
    return _Candidates(join([first, untimed]), join([-file.times[first], file.times[untimed]]))


def _by_score(
    selected: Selected, query: Node, sort: str, settings: dict[str, Any]
) -> Callable[[IndexFile, Rows, int], _Candidates]:
    if sort == "impact":
        from tweetlake.ranking.topics import impact_scorer

        score = impact_scorer(selected)
    elif sort == "importance":
        from tweetlake.graph.importance import Importance

        score = Importance(selected, **settings).scorer()
    else:
        from tweetlake.analysis.relevance import scorer

        score = scorer(selected, query)

    def candidates(file: IndexFile, rows: Rows, limit: int) -> _Candidates:
        listed = rows.array()
        scores = score(file, listed)
        best = largest(scores, limit)
        return _Candidates(listed[best], scores[best])

    return candidates


def _id_ranks(files: Sequence[IndexFile], file_of: Ints, rows: Ints) -> Ints:
    """Numbers that sort as the rows' ids do, across files."""
    ranks = np.empty(len(rows), np.int64)
    places, positions, keys = [], [], []
    for number in tally(file_of, len(files))[0].tolist():
        index = files[number]["id"]
        places.append(np.flatnonzero(file_of == number))
        used, position = np.unique(index.code_of(rows[places[-1]]), return_inverse=True)
        positions.append(position)
        keys.append(index.keys.subset(used))
    for place, position, codes in zip(places, positions, unite(keys)[1] if keys else [], strict=True):
        ranks[place] = codes[position]
    return ranks
