"""Posts as the codes of their words, in order of author and time, and the loops that add them up."""

import heapq
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tweetlake.arrays import (
    INT64_MAX,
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
from tweetlake.index.encoding import id_numbers
from tweetlake.kernels import hashes_of, kernel, read_only
from tweetlake.ranking.impact import IMPACT_COLUMNS, worded
from tweetlake.ranking.word_lists import StopWords

RANGE_COLUMNS = ("id", "author_id", "created_at", *IMPACT_COLUMNS)
# Adding and subtracting this rounds to a multiple of 2**-40. Sums of those are exact, so ties do not depend on order.
_GRID = 1.5 * 2**12


class WordTable(NamedTuple):
    """A pick names a row of one of several tables, as `table << 32 | row`."""

    impacts: Numbers
    all_words: Numbers
    # Each row's codes, ascending, with repeats.
    starts: Numbers
    codes: Numbers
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
    # For each row, whether to pass it over. Empty if none is.
    hidden: Numbers


def word_table(batches: Iterable[pa.Table], stop: StopWords) -> WordTable:
    """Batches without all of `RANGE_COLUMNS` give a table that serves no range, with its rows in the order given."""
    parts, authors, seconds, ids, lines = [], [], [], [], []
    for posts in batches:
        parts.append(worded(posts, stop))
        if "author_id" in posts.column_names:
            times = to_ints(posts["created_at"], NO_TIME)
            is_english = to_mask(pc.equal(pc.ascii_lower(posts["lang"]), "en"))
            authors.append(np.where(is_english & (times != NO_TIME), id_numbers(whole(posts["author_id"]), -1), -1))
            seconds.append(times // 1_000_000)
            ids.append(id_numbers(whole(posts["id"]), INT64_MAX))
            line = pc.binary_join_element_wise(posts["id"], posts["text"], "\t")
            lines.append(whole(pc.if_else(authors[-1] >= 0, line, "")))
    encoded = pa.concat_arrays([part.vocabulary for part in parts]).dictionary_encode()
    code_maps = np.split(encoded.indices.to_numpy(), np.cumsum([len(part.vocabulary) for part in parts]))
    effective = join([part.effective for part in parts])
    all_authors, all_seconds = join(authors), join(seconds)
    places = np.lexsort((all_seconds, all_authors)) if authors else np.arange(len(effective))
    rows = np.empty(len(places), np.int64)
    rows[places] = np.arange(len(places))
    starts = offsets_of(effective[places])
    codes, done = np.empty(starts[-1], np.int32), 0
    for part, code_map in zip(parts, code_maps, strict=False):
        owners = np.repeat(np.arange(len(part.effective)), part.effective)
        ascending = np.sort(owners << 32 | code_map[part.codes]) & 0xFFFFFFFF
        codes[ranges(starts[rows[done : (done := done + len(part.effective))]], part.effective)] = ascending
    ranged = places[: len(all_authors)]
    all_authors, all_seconds = all_authors[ranged], all_seconds[ranged]
    by_time = np.argsort(all_seconds)
    by_time = by_time[all_authors[by_time] >= 0]
    arrays: tuple[Numbers, ...] = (
        join([part.impacts for part in parts])[places],
        join([part.all_words for part in parts])[places].astype(np.int32),
        *(starts, codes, hashes_of(encoded.dictionary), *text_buffers(encoded.dictionary)),
        *(all_authors, all_seconds, join(ids)[ranged]),
        *(by_time.astype(np.int32), all_seconds[by_time], all_authors[by_time]),
        *(rows.astype(np.int32), places.astype(np.int32), *text_buffers(pa.chunked_array(lines, pa.string()))),
        np.zeros(0, bool),
    )
    return WordTable(*map(read_only, arrays))


def words_in(table: WordTable, codes: Ints) -> pa.Array:
    buffers = [None, pa.py_buffer(table.word_offsets), pa.py_buffer(table.word_bytes)]
    return pa.Array.from_buffers(pa.large_string(), len(table.hashes), buffers).take(to_arrow(codes))


@kernel
def picks_in_range(
    tables: Sequence[WordTable], authors: tuple[int, int], seconds: tuple[int, int], most: int
) -> Ints | None:
    """Both ranges include their ends. None if that means looking at more than `most` rows."""
    spans = np.empty((len(tables), 3), np.int64)
    for number, table in enumerate(tables):
        first, last = (
            np.searchsorted(table.authors, max(authors[0], 0)),
            np.searchsorted(table.authors, authors[1], "right"),
        )
        early, late = (
            np.searchsorted(table.seconds_by_time, seconds[0]),
            np.searchsorted(table.seconds_by_time, seconds[1], "right"),
        )
        spans[number] = (first, max(first, last), 0) if last - first <= late - early else (early, late, 1)
    size = (spans[:, 1] - spans[:, 0]).sum()
    if size > most:
        return None
    picks, count = np.empty(size, np.int64), 0
    for number, table in enumerate(tables):
        start, stop, is_by_time = spans[number]
        others, (low, high) = (table.authors_by_time, authors) if is_by_time else (table.seconds, seconds)
        for place in range(start, stop):
            if low <= others[place] <= high:
                row = table.rows_by_time[place] if is_by_time else place
                if not len(table.hidden) or not table.hidden[row]:
                    picks[count] = number << 32 | row
                    count += 1
    return picks[:count]


@kernel
def _cuts(picks: Ints, tables: int) -> Ints:
    """Where each table's picks start. They come table after table."""
    return np.searchsorted(picks, np.arange(tables + 1) << 32)


@kernel
def weigh_words(tables: Sequence[WordTable], picks: Ints) -> tuple[Numbers, Ints, Ints, Ints]:
    """For each word of the posts: the sum of TF × ln(impact + 1), its posts, its hash, and `table << 32 | code`."""
    cuts, bound = _cuts(picks, len(tables)), 0
    for number, table in enumerate(tables):
        uses = 0
        for pick in picks[cuts[number] : cuts[number + 1]]:
            uses += table.starts[(pick & 0xFFFFFFFF) + 1] - table.starts[pick & 0xFFFFFFFF]
        bound += min(uses, len(table.hashes))
    last_slot = (4 << int(np.log2(bound + 1))) - 1
    slots = np.full(last_slot + 1, -1, np.int32)
    weights, posts = np.empty(bound), np.empty(bound, np.int64)
    hashes, origins = np.empty(bound, np.int64), np.empty(bound, np.int64)
    found, fetched = 0, np.empty(64, np.int64)
    for number, table in enumerate(tables):
        codes, starts, own_hashes = table.codes, table.starts, table.hashes
        for pick in picks[cuts[number] : cuts[number + 1]]:
            row = pick & 0xFFFFFFFF
            start, stop = starts[row], starts[row + 1]
            if stop - start > len(fetched):
                fetched = np.empty(stop - start, np.int64)
            # A loop without branches lets the processor wait for all these reads at once.
            for use in range(start, stop):
                fetched[use - start] = own_hashes[codes[use]]
            merit, repeats = np.log(table.impacts[row] + 1.0), 0
            for use in range(start, stop):
                repeats += 1
                if use + 1 < stop and codes[use + 1] == codes[use]:
                    continue
                word = fetched[use - start]
                slot = word & last_slot
                while slots[slot] >= 0 and hashes[slots[slot]] != word:
                    slot = (slot + 1) & last_slot
                if slots[slot] < 0:
                    slots[slot], hashes[found], origins[found] = found, word, number << 32 | codes[use]
                    weights[found], posts[found] = 0, 0
                    found += 1
                weights[slots[slot]] += (repeats / table.all_words[row] * merit + _GRID) - _GRID
                posts[slots[slot]] += 1
                repeats = 0
    return weights[:found], posts[:found], hashes[:found], origins[:found]


@kernel
def leading_posts(tables: Sequence[WordTable], picks: Ints, words: Ints, count: int) -> list[tuple[int, int, int]]:
    """The `count` posts of most impact that have one of the words, whose hashes ascend: impact, id and pick."""
    cuts, best = _cuts(picks, len(tables)), [(-1, -1, -1)]
    for number, table in enumerate(tables):
        for pick in picks[cuts[number] : cuts[number + 1]]:
            row = pick & 0xFFFFFFFF
            post = (table.impacts[row], table.ids[row], pick)
            if post < best[0]:
                continue
            for code in table.codes[table.starts[row] : table.starts[row + 1]]:
                if words[min(np.searchsorted(words, table.hashes[code]), len(words) - 1)] == table.hashes[code]:
                    heapq.heappush(best, post)
                    if len(best) > count:
                        heapq.heappop(best)
                    break
    return [heapq.heappop(best) for _ in range(len(best))][::-1]
