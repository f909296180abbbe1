"""The compiled loops that weigh the words of word tables, and find the best words and posts."""

import heapq
from collections.abc import Sequence

import numpy as np

from tweetlake.ranking.word_table import WordTable
from tweetlake.runtime.arrays import Ints, Mask, Numbers
from tweetlake.runtime.kernels import kernel

# A byte that UTF-8 never uses.
SEPARATOR = 0xFF
# Adding and subtracting this rounds to a multiple of 2**-40. Sums of those are exact, so ties do not depend on order.
_GRID = 1.5 * 2**12

# For each word: the sum of TF × ln(impact + 1), its posts, its hash, and its origin, `table << 32 | code`.
Weighed = tuple[Numbers, Ints, Ints, Ints]


@kernel
def _picks_in_range(
    tables: Sequence[WordTable], authors: tuple[int, int], seconds: tuple[int, int], most: int
) -> Ints | None:
    """The picks of the rows in both ranges, ends included. None if that means looking at over `most` rows."""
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
def weigh_words(tables: Sequence[WordTable], picks: Ints, wanted: Mask, uses: int) -> Weighed:
    """Weighs the words whose sketch is `wanted`, whose length is a power of 2. They are at most `uses` many."""
    cuts, last_sketch = _cuts(picks, len(tables)), len(wanted) - 1
    vocabulary = 0
    for table in tables:
        vocabulary += len(table.hashes)
    bound = min(uses, vocabulary)
    last_slot = (4 << int(np.log2(bound + 1))) - 1
    slots = np.full(last_slot + 1, -1, np.int32)
    weights, posts = np.empty(bound), np.empty(bound, np.int64)
    hashes, origins = np.empty(bound, np.int64), np.empty(bound, np.int64)
    found, passed = 0, np.empty(64, np.int64)
    for number, table in enumerate(tables):
        codes, starts, sketches = table.codes, table.starts, table.sketches
        for pick in picks[cuts[number] : cuts[number + 1]]:
            row, count, repeats = pick & 0xFFFFFFFF, 0, 0
            if starts[row + 1] - starts[row] > len(passed):
                passed = np.empty(starts[row + 1] - starts[row], np.int64)
            for use in range(starts[row], starts[row + 1]):
                passed[count] = codes[use]
                count += wanted[sketches[use] & last_sketch]
            merit = np.log(table.impacts[row] + 1.0) if count else 0.0
            for use in range(count):
                repeats += 1
                if use + 1 < count and passed[use + 1] == passed[use]:
                    continue
                word = table.hashes[passed[use]]
                slot = (word >> 16) & last_slot
                while slots[slot] >= 0 and hashes[slots[slot]] != word:
                    slot = (slot + 1) & last_slot
                if slots[slot] < 0:
                    slots[slot], hashes[found], origins[found] = found, word, number << 32 | passed[use]
                    weights[found], posts[found] = 0, 0
                    found += 1
                weights[slots[slot]] += (repeats / table.all_words[row] * merit + _GRID) - _GRID
                posts[slots[slot]] += 1
                repeats = 0
    return weights[:found], posts[:found], hashes[:found], origins[:found]


@kernel
def word_scores(weights: Numbers, posts: Ints, total: int) -> Numbers:
    scores = np.empty(len(weights))
    for word in range(len(scores)):
        scores[word] = weights[word] * np.log(total / posts[word])
    return scores


@kernel
def _nth_largest(values: Numbers, n: int) -> float:
    """The nth largest value, or 0 if there are fewer than `n`."""
    best = [0.0] * n
    for value in values:
        if value > best[0]:
            heapq.heapreplace(best, value)
    return best[0]


@kernel
def _sketch(tables: Sequence[WordTable], picks: Ints) -> Numbers:
    """Sums words by sketch, the low bits of their hash: their uses, and an upper bound of their weights."""
    cuts = _cuts(picks, len(tables))
    last = min(4 << int(np.log2(len(picks) + 256)), 1 << 16) - 1
    sums = np.zeros((last + 1, 2))
    for number, table in enumerate(tables):
        starts, sketches, shares = table.starts, table.sketches, table.shares
        for pick in picks[cuts[number] : cuts[number + 1]]:
            row = pick & 0xFFFFFFFF
            for use in range(starts[row], starts[row + 1]):
                sums[sketches[use] & last, 0] += 1
                sums[sketches[use] & last, 1] += shares[row]
    return sums


@kernel
def leading_words(tables: Sequence[WordTable], picks: Ints, count: int) -> tuple[Numbers, Ints, Ints]:
    """The scores, hashes and origins of the best `count` words, and of those that tie with the last.

    Most words occur once and cannot win. A quick sum over their sketches shows which, and only the rest are weighed.
    """
    sums, most_idf = _sketch(tables, picks), np.log(max(len(picks), 2))
    guesses = [0.0] * count
    for sketch in range(len(sums)):
        if sums[sketch, 1] * most_idf > guesses[0]:
            heapq.heappushpop(guesses, sums[sketch, 1] * np.log(len(picks) / sums[sketch, 0]))
    floor, wanted = guesses[0] * 0.8, np.empty(len(sums), np.bool_)
    while True:
        uses = 0.0
        for sketch in range(len(sums)):
            wanted[sketch] = sums[sketch, 1] * most_idf >= floor
            uses += sums[sketch, 0] * wanted[sketch]
        weights, posts, hashes, origins = weigh_words(tables, picks, wanted, int(uses))
        scores = word_scores(weights, posts, len(picks))
        least = _nth_largest(scores, count)
        if least >= floor:
            best = np.flatnonzero(scores >= least)
            return scores[best], hashes[best], origins[best]
        floor = least


@kernel
def _best_words(
    tables: Sequence[WordTable], scores: Numbers, origins: Ints, count: int
) -> list[tuple[float, Numbers, int]]:
    """The score, bytes and place of the best `count`, by score and then by word."""
    words = [tables[0].word_bytes for _ in range(0)]
    for origin in origins:
        table, code = tables[origin >> 32], origin & 0xFFFFFFFF
        words.append(table.word_bytes[table.word_offsets[code] : table.word_offsets[code + 1]])
    # Each entry holds the next byte of its word, and is put back with one more for as long as it ties.
    waiting = [(-scores[place], 0, 0, place) for place in range(len(words))]
    heapq.heapify(waiting)
    best = [(0.0, words[0], 0) for _ in range(0)]
    while len(waiting) and len(best) < count:
        score, depth, byte, place = heapq.heappop(waiting)
        if len(waiting) and waiting[0][:3] == (score, depth, byte):
            tied = [place]
            while len(waiting) and waiting[0][:3] == (score, depth, byte):
                tied.append(heapq.heappop(waiting)[3])
            for other in tied:
                following = words[other][-depth] + 0 if -depth < len(words[other]) else -1
                heapq.heappush(waiting, (score, depth - 1, following, other))
        else:
            best.append((-score, words[place], place))
    return best


@kernel
def _leading_posts(tables: Sequence[WordTable], picks: Ints, words: Ints, count: int) -> list[tuple[int, int, int]]:
    """The `count` posts of most impact that have one of the words, by hash: impact, id and pick."""
    cuts, best = _cuts(picks, len(tables)), [(0, 0, 0) for _ in range(0)]
    wanted, is_sketch, least = set(words), np.zeros(1 << 12, np.bool_), 0
    for word in words:
        is_sketch[word & 0xFFF] = True
    for number, table in enumerate(tables):
        impacts, starts, sketches = table.impacts, table.starts, table.sketches
        for pick in picks[cuts[number] : cuts[number + 1] if count else 0]:
            row = pick & 0xFFFFFFFF
            if impacts[row] < least:
                continue
            for use in range(starts[row], starts[row + 1]):
                if is_sketch[sketches[use] & 0xFFF] and table.hashes[table.codes[use]] in wanted:
                    heapq.heappush(best, (impacts[row], table.ids[row], pick))
                    if len(best) > count:
                        least = heapq.heappop(best)[0]
                    break
    return [heapq.heappop(best) for _ in range(len(best))][::-1]


@kernel
def _put(lines: Numbers, size: int, text: Numbers) -> int:
    for offset in range(len(text)):
        lines[size + offset] = text[offset]
    lines[size + len(text)] = SEPARATOR
    return size + len(text) + 1


@kernel
def topics_in_range(
    tables: Sequence[WordTable], authors: tuple[int, int], seconds: tuple[int, int], words: int, posts: int, most: int
) -> tuple[list[float], list[int], Numbers] | None:
    """Finds the best words and posts in a range. None if there are over `most` rows to look at.

    Returns the words' scores, the posts' impacts, and the words and then the posts' lines, each with a `SEPARATOR`. It
    is one call, since each call has to win the interpreter's lock back.
    """
    picks = _picks_in_range(tables, authors, seconds, most)
    if picks is None:
        return None
    picks = picks[: len(picks) if words else 0]
    scores, hashes, origins = leading_words(tables, picks, max(words, 1))
    best = _best_words(tables, scores, origins, words)
    leading = _leading_posts(tables, picks, np.array([hashes[place] for _, _, place in best]), posts)
    texts, size = [word for _, word, _ in best], 0
    for _, _, pick in leading:
        table = tables[pick >> 32]
        place = table.places[pick & 0xFFFFFFFF]
        texts.append(table.line_bytes[table.line_offsets[place] : table.line_offsets[place + 1]])
    for text in texts:
        size += len(text) + 1
    lines, size = np.empty(size, np.uint8), 0
    for text in texts:
        size = _put(lines, size, text)
    return [score for score, _, _ in best], [impact for impact, _, _ in leading], lines
