"""The topic words of a selection, and the impact of its posts."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa

from tweetlake.index.reading import IndexFile
from tweetlake.query.concealment import Concealment
from tweetlake.query.fetch import in_threads, scan
from tweetlake.query.selected import Selected
from tweetlake.ranking.impact import IMPACT_COLUMNS, WORDED_POSTS, worded
from tweetlake.ranking.shards import Cover, Shard
from tweetlake.ranking.word_lists import StopWords, word_lists
from tweetlake.runtime.arrays import LOW_HALF, Ints, Numbers, from_parts, gathered, join, largest, to_ints, whole
from tweetlake.store.segments import row_groups

# For a limit up to this, a quick first pass rules most words out.
_FEW_WORDS = 10_001
_SUMS = pa.schema({"word": pa.large_string(), "weight": pa.float64(), "posts": pa.int64()})


def topics(selected: Selected, limit: int | None) -> pa.Table:
    from tweetlake.ranking.word_loops import leading_words, weigh_words, word_scores
    from tweetlake.ranking.word_table import WordTable, word_table, words_in
    from tweetlake.runtime.kernels import kernel_list

    selected = Concealment(selected).without_concealed_quotes()
    stop, cover = _prepared(selected)

    def sums_of(table: WordTable, rows: Ints) -> pa.Table:
        weights, posts, _, codes = weigh_words(kernel_list([table]), rows, np.ones(1, bool), len(table.codes))
        return pa.table([words_in(table, codes), weights, posts], schema=_SUMS)

    if cover.missing:
        batches = gathered(scan(selected, IMPACT_COLUMNS), WORDED_POSTS)
        found = in_threads(lambda posts: sums_of(word_table([posts], stop), np.arange(len(posts))), batches)
    else:
        places: dict[Shard, list[Ints]] = {}
        for file, rows in selected.by_file():
            for shard, _, within in cover.places(file, rows.array()):
                places.setdefault(shard, []).append(within)
        tables = [shard.table(WordTable) for shard in places]
        picked = [
            np.sort(table.rows[join(found_in)]).astype(np.int64)
            for table, found_in in zip(tables, places.values(), strict=True)
        ]
        if tables and limit and limit <= _FEW_WORDS:
            picks = join([rows | number << 32 for number, rows in enumerate(picked)])
            scores, _, origins = leading_words(kernel_list(tables), picks, limit)
            words = from_parts([partial(words_in, table) for table in tables], origins >> 32, origins & LOW_HALF)
            return _best(words, scores, limit)
        found = in_threads(lambda pair: sums_of(*pair), zip(tables, picked, strict=True))
    sums = _added_up(found)
    scores = word_scores(sums["weight"].to_numpy().copy(), to_ints(sums["posts"]).copy(), selected.size)
    return _best(sums["word"], scores, limit)


def _best(words: pa.Array, scores: Numbers, limit: int | None) -> pa.Table:
    best = largest(scores, len(scores) if limit is None else limit)
    table = pa.table({"word": words.take(best).cast(pa.string()), "score": scores[best]})
    return table.sort_by([("score", "descending"), ("word", "ascending")]).slice(0, limit)


def impact_scorer(selected: Selected) -> Callable[[IndexFile, Ints], Numbers]:
    stop, cover = _prepared(selected)

    def impacts(file: IndexFile, rows: Ints) -> Numbers:
        result = np.empty(len(rows), np.int64)
        if not cover.missing:
            for shard, which, places in cover.places(file, rows):
                result[which] = shard.array("WordTable.impacts")[shard.array("WordTable.rows")[places]]
            return result
        places = file.places(rows)
        order = np.argsort(places)

        def of_segment(segment: tuple[str, Ints]) -> Any:
            groups = row_groups(selected.snapshot.folder, segment[0], segment[1])
            return worded(pa.concat_tables(group.read(IMPACT_COLUMNS) for group in groups), stop).impacts

        result[order] = join(list(in_threads(of_segment, file.by_segment(places[order]).items())))
        return result

    return impacts


def _prepared(selected: Selected) -> tuple[StopWords, Cover]:
    folder, manifest = selected.snapshot.folder, selected.snapshot.manifest
    stop = word_lists(folder, manifest).stop
    return stop, Cover(folder.shards, manifest, stop)


def _added_up(tables: Iterator[pa.Table]) -> pa.Table:
    def merged(to_merge: list[pa.Table]) -> pa.Table:
        # Arrow's `group_by` is several times slower on this type of text.
        encoded = whole((joined := pa.concat_tables(to_merge))["word"]).dictionary_encode()
        sums = (np.bincount(to_ints(encoded.indices), joined[name].to_numpy()) for name in ("weight", "posts"))
        return pa.table([encoded.dictionary, *sums], _SUMS.names).cast(_SUMS)

    waiting = [_SUMS.empty_table()]
    for table in tables:
        waiting.append(table)
        # Merging whenever the rows have grown several times over keeps both time and memory in step with the words.
        if sum(map(len, waiting)) > 4 * len(waiting[0]) + (1 << 21):
            waiting = [merged(waiting)]
    return merged(waiting) if len(waiting) > 2 or len(waiting[0]) else waiting[-1]
