"""BM25, with Lucene's constants and form of the inverse document frequency."""

import math
from collections.abc import Callable
from datetime import UTC

import numpy as np

from tweetlake.errors import UsageError
from tweetlake.index.reading import IndexFile
from tweetlake.query.matchers import HasKey, Picker
from tweetlake.query.plan import word_pickers
from tweetlake.query.select import select
from tweetlake.query.selected import Selected
from tweetlake.query.syntax import AND, Group, Node, sought_terms
from tweetlake.runtime.arrays import Ints, Numbers, is_among, run_starts

K1, B = 1.2, 0.75


def scorer(selected: Selected, query: Node) -> Callable[[IndexFile, Ints], Numbers]:
    """Returns a function that scores rows of a file against the query.

    Statistics come from all posts that the empty query selects, so a score does not depend on files or marks.
    """
    words = dict(pair for term in sought_terms(query) for pair in word_pickers(term.value))
    if not words:
        raise UsageError("Sorting by relevance needs a word, phrase or hashtag in the query.")
    corpus = select(selected.snapshot, Group(AND, ()), UTC, selected.as_of)
    average_length = _total_length(corpus) / corpus.size if corpus.size else 0
    weights = []
    for picker in words.values():
        frequency = _frequency(corpus, picker)
        weights.append((picker, math.log(1 + (corpus.size - frequency + 0.5) / (frequency + 0.5))))

    def score(file: IndexFile, rows: Ints) -> Numbers:
        index = file["word"]
        damping = K1 * (1 - B + B * index.lengths(rows) / (average_length or 1))
        scores = np.zeros(len(rows))
        for picker, weight in weights:
            codes = picker(index.keys)
            occurrences = index.entries(codes) >> index.position_bits
            counts = _occurrences_in(rows, np.sort(occurrences) if len(codes) > 1 else occurrences)
            scores += weight * (K1 + 1) * counts / (counts + damping)
        return scores

    return score


def _occurrences_in(rows: Ints, occurrences: Ints) -> Ints:
    starts = np.flatnonzero(run_starts(occurrences))
    holders, counts = occurrences[starts], np.diff(starts, append=len(occurrences))
    if np.array_equal(holders, rows):
        return counts
    result = np.zeros(len(rows), np.int64)
    held = is_among(rows, holders)
    result[held] = counts[holders.searchsorted(rows[held])]
    return result


def _frequency(corpus: Selected, picker: Picker) -> int:
    frequency = 0
    for file, rows in corpus.by_file():
        codes = picker(file["word"].keys)
        if rows.size == file.rows and len(codes) <= 1:
            frequency += file["word"].estimate(codes)
        else:
            frequency += HasKey("word", picker).step(file).narrow(rows).size
    return frequency


def _total_length(corpus: Selected) -> int:
    length = 0
    for file, rows in corpus.by_file():
        listed = int(file["word"].lengths(rows.listed).sum())
        length += file["word"].entries_between(rows.start, rows.stop) - listed if rows.inverted else listed
    return length
