"""The compiled loops of `id_tokens`. Each hashes words as its `token_hash` does."""

import re

import numpy as np

from tweetlake.runtime.arrays import Ints, Mask, Numbers
from tweetlake.runtime.kernels import kernel, read_only

# Each byte of a word, in lower case, and 0 for any other.
_LETTERS = np.array(
    [ord(chr(byte).lower()) if byte < 128 and re.match(r"\w", chr(byte)) else 0 for byte in range(256)], np.uint8
)
_BITS = (1 << 40) - 1
_NINE = ord("9")


def holding(starts: Ints, data: Numbers, tokens: Ints) -> Mask:
    # Sparse enough that few words need a binary search.
    may_be = np.zeros(1 << min(max(len(tokens).bit_length() + 5, 18), 24), bool)
    may_be[tokens[tokens != 0] & (len(may_be) - 1)] = True
    return _holding(read_only(starts), read_only(data), read_only(tokens), may_be)


def last_words(starts: Ints, data: Numbers) -> Ints:
    return _last_words(read_only(starts), read_only(data))


def number_words(starts: Ints, data: Numbers) -> Ints:
    return _number_words(read_only(starts), read_only(data))


@kernel
def _holding(starts: Ints, data: Numbers, tokens: Ints, may_be: Mask) -> Mask:
    found, low_bits = np.zeros(len(starts) - 1, np.bool_), len(may_be) - 1
    for record in range(len(found)):
        state, stop = 0, np.uint64(starts[record + 1])
        for at in range(np.uint64(starts[record]), stop + np.uint64(1)):
            letter = _LETTERS[data[at]] if at < stop else 0
            if may_be[np.uint64(state & low_bits)] and not letter:
                place = np.searchsorted(tokens, state & _BITS)
                found[record] |= place < len(tokens) and tokens[place] == state & _BITS
            # Resets the state between words, without a branch.
            state = (state * 33 + letter) * (letter != 0)
    return found


@kernel
def _last_words(starts: Ints, data: Numbers) -> Ints:
    found = np.zeros(len(starts) - 1, np.int64)
    for record in range(len(found)):
        state = 0
        for at in range(starts[record], starts[record + 1]):
            letter = _LETTERS[data[at]]
            state = (state * 33 + letter) * (letter != 0)
            if letter:
                found[record] = state & _BITS
    return found


@kernel
def _number_words(starts: Ints, data: Numbers) -> Ints:
    found, count = np.empty((starts[-1] - starts[0]) // 2 + len(starts), np.int64), 0
    for record in range(len(starts) - 1):
        at, stop = starts[record], starts[record + 1]
        while at < stop:
            if 0 < _LETTERS[data[np.uint64(at)]] <= _NINE and (at == starts[record] or not _LETTERS[data[at - 1]]):
                state = 0
                while at < stop and _LETTERS[data[at]]:
                    state = state * 33 + _LETTERS[data[at]]
                    at += 1
                found[count] = state & _BITS
                count += 1
            at += 1
    return found[:count].copy()
