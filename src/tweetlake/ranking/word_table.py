"""Posts as the codes of their words, in order of author and time."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tweetlake.index.encoding import id_numbers
from tweetlake.ranking.impact import IMPACT_COLUMNS, worded
from tweetlake.ranking.word_lists import StopWords
from tweetlake.runtime.arrays import (
    INT64_MAX,
    LOW_HALF,
    NO_TIME,
    Ints,
    Numbers,
    join,
    offsets_of,
    ranges,
    text_buffers,
    to_arrow,
    to_ints,
    to_mask,
    whole,
)
from tweetlake.runtime.kernels import hashes_of, read_only

RANGE_COLUMNS = ("id", "author_id", "created_at", *IMPACT_COLUMNS)


class WordTable(NamedTuple):
    """The arrays that topics are scored from. A "pick" names a row of one of several, as `table << 32

    row`.
    """

    impacts: Numbers
    all_words: Numbers
    # A little more than the weight that one use of a word in the row adds.
    shares: Numbers
    # Each row's codes, ascending, with repeats. Each has a sketch, the low bits of its word's hash.
    starts: Numbers
    codes: Numbers
    sketches: Numbers
    hashes: Numbers
    word_offsets: Numbers
    word_bytes: Numbers
    # The rest serves ranges of authors and times. A post that no range can hold has the author -1.
    authors: Numbers
    seconds: Numbers
    ids: Numbers
    rows_by_time: Numbers
    seconds_by_time: Numbers
    authors_by_time: Numbers
    # For each post in the order given: its row, and its id and text with a tab between.
    rows: Numbers
    places: Numbers
    line_offsets: Numbers
    line_bytes: Numbers
    # For each row, whether to skip it. Empty if none is skipped.
    hidden: Numbers


def word_table(batches: Iterable[pa.Table], stop: StopWords) -> WordTable:
    """Builds a word table from batches of posts.

    Batches without all of `RANGE_COLUMNS` give a table that serves no range, with its rows in the order given.
    """
    worded_batches, authors, seconds, ids, lines = [], [], [], [], []
    for posts in batches:
        worded_batches.append(worded(posts, stop))
        if "author_id" in posts.column_names:
            times = to_ints(posts["created_at"], NO_TIME)
            is_english = to_mask(pc.equal(pc.ascii_lower(posts["lang"]), "en"))
            authors.append(np.where(is_english & (times != NO_TIME), id_numbers(whole(posts["author_id"]), -1), -1))
            seconds.append(times // 1_000_000)
            ids.append(id_numbers(whole(posts["id"]), INT64_MAX))
            line = pc.binary_join_element_wise(posts["id"], posts["text"], "\t")
            lines.append(whole(pc.if_else(authors[-1] >= 0, line, "")))
    encoded = pa.concat_arrays([batch.vocabulary for batch in worded_batches]).dictionary_encode()
    code_maps = np.split(encoded.indices.to_numpy(), np.cumsum([len(batch.vocabulary) for batch in worded_batches]))
    effective = join([batch.effective for batch in worded_batches])
    all_authors, all_seconds = join(authors), join(seconds)
    places = np.lexsort((all_seconds, all_authors)) if authors else np.arange(len(effective))
    rows = np.empty(len(places), np.int64)
    rows[places] = np.arange(len(places))
    starts = offsets_of(effective[places])
    codes, done = np.empty(starts[-1], np.int32), 0
    for batch, code_map in zip(worded_batches, code_maps, strict=False):
        owners = np.repeat(np.arange(len(batch.effective)), batch.effective)
        ascending = np.sort(owners << 32 | code_map[batch.codes]) & LOW_HALF
        codes[ranges(starts[rows[done : (done := done + len(batch.effective))]], batch.effective)] = ascending
    ranged = places[: len(all_authors)]
    all_authors, all_seconds = all_authors[ranged], all_seconds[ranged]
    by_time = np.argsort(all_seconds)
    by_time = by_time[all_authors[by_time] >= 0]
    impacts, hashes = join([batch.impacts for batch in worded_batches])[places], hashes_of(encoded.dictionary)
    all_words = join([batch.all_words for batch in worded_batches])[places].astype(np.int32)
    arrays: tuple[Numbers, ...] = (
        impacts,
        all_words,
        (np.log1p(impacts) / np.maximum(all_words, 1) * 1.0001).astype(np.float32),
        *(starts, codes, hashes.astype(np.uint16)[codes], hashes, *text_buffers(encoded.dictionary)),
        *(all_authors, all_seconds, join(ids)[ranged]),
        *(by_time.astype(np.int32), all_seconds[by_time], all_authors[by_time]),
        *(rows.astype(np.int32), places.astype(np.int32), *text_buffers(pa.chunked_array(lines, pa.string()))),
        np.zeros(0, bool),
    )
    return WordTable(*map(read_only, arrays))


def words_in(table: WordTable, codes: Ints) -> pa.Array:
    buffers = [None, pa.py_buffer(table.word_offsets), pa.py_buffer(table.word_bytes)]
    return pa.Array.from_buffers(pa.large_string(), len(table.hashes), buffers).take(to_arrow(codes))
