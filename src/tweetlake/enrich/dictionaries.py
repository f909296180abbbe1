"""simplemma's dictionaries, read by compiled loops.

Its own loader takes a second for each million words, and a few stray posts in each of thirty languages would cost more
than all the others. A test compares the two.
"""

import lzma
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from simplemma.strategies.dictionaries.dictionary_factory import DATA_FOLDER, SUPPORTED_LANGUAGES

from tweetlake.arrays import Numbers
from tweetlake.kernels import inlined, kernel

LANGUAGES = SUPPORTED_LANGUAGES
_MAGIC = b"SMFC1"
# In place of the number of bytes to cut from a word to get its lemma.
_AS_BEFORE, _SPELLED_OUT = 254, 255
# A look-up starts at its block's first entry.
_BLOCK = 32
_LONGEST = 512


class Dictionary(Mapping[str, str]):
    def __init__(self, language: str) -> None:
        data = lzma.decompress((DATA_FOLDER / f"{language}.plzma").read_bytes())
        if not data.startswith(_MAGIC):
            raise ValueError("simplemma's dictionaries have another format")
        # Some languages are stored back to front.
        self._step = -1 if data[len(_MAGIC)] & 1 else 1
        self._data = np.frombuffer(data, np.uint8)
        self._size, first = _number(self._data, len(_MAGIC) + 1)
        self._blocks, self._entries = _blocks(self._data, first, self._size)

    def get_dictionary(self, lang: str) -> "Dictionary":
        """As simplemma's `DictionaryFactory`."""
        return self

    def get(self, key: str, default: Any = None) -> Any:
        lemma = _find(self._data, self._blocks, self._entries, key.encode()[:: self._step])
        return default if lemma is None else lemma.tobytes()[:: self._step].decode()

    def __getitem__(self, key: str) -> str:
        if (lemma := self.get(key)) is None:
            raise KeyError(key)
        return str(lemma)

    def __iter__(self) -> Iterator[str]:
        raise TypeError("Lemmatizing only looks words up.")

    def __len__(self) -> int:
        return self._size


@inlined
def _number(data: Numbers, at: int) -> tuple[int, int]:
    value = shift = 0
    while data[at] > 127:
        value, shift, at = value | (data[at] & 127) << shift, shift + 7, at + 1
    return value | data[at] << shift, at + 1


@inlined
def _next(data: Numbers, at: int, word: Numbers, lemma: Numbers, lemma_length: int) -> tuple[int, int, int]:
    """Turns an entry into the next, whose word starts alike. Returns where that ends, and its two lengths."""
    kept, at = _number(data, at)
    added, at = _number(data, at)
    for offset in range(min(added, _LONGEST - kept)):
        word[kept + offset] = data[at + offset]
    length, cut, at = min(kept + added, _LONGEST), data[at + added], at + added + 1
    if cut != _AS_BEFORE:
        added, at = _number(data, at)
        kept = 0 if cut == _SPELLED_OUT else length - cut
        for offset in range(kept):
            lemma[offset] = word[offset]
        for offset in range(min(added, _LONGEST - kept)):
            lemma[kept + offset] = data[at + offset]
        lemma_length, at = min(kept + added, _LONGEST), at + added
    return at, length, lemma_length


@kernel
def _blocks(data: Numbers, at: int, count: int) -> tuple[Numbers, Numbers]:
    """For each block's first entry: where it ends in `data`, and the bounds of its word and lemma, which follow."""
    blocks, entries = np.empty(((count + _BLOCK - 1) // _BLOCK, 4), np.int64), np.empty(1 << 16, np.uint8)
    word, lemma, lemma_length, size = np.empty(_LONGEST, np.uint8), np.empty(_LONGEST, np.uint8), 0, 0
    for entry in range(count):
        at, length, lemma_length = _next(data, at, word, lemma, lemma_length)
        if entry % _BLOCK == 0:
            if size + 2 * _LONGEST > len(entries):
                entries = np.concatenate((entries, entries))
            blocks[entry // _BLOCK] = (at, size, size + length, size + length + lemma_length)
            entries[size : size + length] = word[:length]
            entries[size + length : size + length + lemma_length] = lemma[:lemma_length]
            size += length + lemma_length
    return blocks, entries


@inlined
def _compared(data: Numbers, start: int, stop: int, word: Any) -> int:
    for offset in range(min(stop - start, len(word))):
        if data[start + offset] != word[offset]:
            return 1 if data[start + offset] > word[offset] else -1
    return stop - start - len(word)


@kernel
def _find(data: Numbers, blocks: Numbers, entries: Numbers, wanted: Any) -> Numbers | None:
    low, high = 0, len(blocks)
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (
            (low, middle) if _compared(entries, blocks[middle, 1], blocks[middle, 2], wanted) > 0 else (middle, high)
        )
    at, start, middle, stop = blocks[low]
    word, lemma, length, lemma_length = (
        np.empty(_LONGEST, np.uint8),
        np.empty(_LONGEST, np.uint8),
        middle - start,
        stop - middle,
    )
    word[:length], lemma[:lemma_length] = entries[start:middle], entries[middle:stop]
    while _compared(word, 0, length, wanted) < 0 and at < len(data):
        at, length, lemma_length = _next(data, at, word, lemma, lemma_length)
    return None if _compared(word, 0, length, wanted) else lemma[:lemma_length]
