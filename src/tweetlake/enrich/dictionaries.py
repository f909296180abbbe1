"""simplemma's dictionaries, read by compiled loops.

simplemma's loader takes a second for each million words, and a few stray posts in each of thirty languages would cost
more than all the others. A test compares the two.
"""

import lzma
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from simplemma.strategies.dictionaries.dictionary_factory import DATA_FOLDER, SUPPORTED_LANGUAGES

from tweetlake.runtime.arrays import Numbers
from tweetlake.runtime.kernels import inlined, kernel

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
        self._blocks, self._words = _blocks(self._data, first, self._size)

    def get_dictionary(self, lang: str) -> "Dictionary":
        """Returns this dictionary, so that it can stand in for simplemma's `DictionaryFactory`."""
        return self

    def get(self, key: str, default: Any = None) -> Any:
        lemma = _find(self._data, self._blocks, self._words, key.encode()[:: self._step])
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
def _next(data: Numbers, at: int, word: Numbers) -> tuple[int, int, int, int, int]:
    """Turns `word` into the next entry's, which starts alike.

    Returns where that entry ends and its word's length. Then its lemma, as how much of the word it keeps, and where
    the rest lies and how long it is. It keeps -1 if it has the lemma of the entry before.
    """
    kept, at = _number(data, at)
    added, at = _number(data, at)
    for offset in range(min(added, _LONGEST - kept)):
        word[kept + offset] = data[at + offset]
    length, cut, at = min(kept + added, _LONGEST), data[at + added], at + added + 1
    if cut == _AS_BEFORE:
        return at, length, -1, 0, 0
    added, at = _number(data, at)
    return at + added, length, 0 if cut == _SPELLED_OUT else length - cut, at, added


@kernel
def _blocks(data: Numbers, at: int, count: int) -> tuple[Numbers, Numbers]:
    """For each block's first entry, which states its lemma: where it starts in `data`, and the bounds of its word."""
    blocks = np.empty((count // _BLOCK + 1, 3), np.int64)
    # Only the pages that are written take memory.
    words, word = np.empty(len(blocks) * _LONGEST, np.uint8), np.empty(_LONGEST, np.uint8)
    made = size = due = 0
    for entry in range(count):
        start = at
        at, length, kept, _, _ = _next(data, at, word)
        if entry >= due and kept >= 0:
            blocks[made] = (start, size, size + length)
            for offset in range(length):
                words[size + offset] = word[offset]
            made, size, due = made + 1, size + length, entry + _BLOCK
    return blocks[:made], words[:size]


@inlined
def _compared(data: Numbers, start: int, stop: int, word: Any) -> int:
    for offset in range(min(stop - start, len(word))):
        if data[start + offset] != word[offset]:
            return 1 if data[start + offset] > word[offset] else -1
    return stop - start - len(word)


@kernel
def _find(data: Numbers, blocks: Numbers, words: Numbers, wanted: Any) -> Numbers | None:
    low, high = 0, len(blocks)
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (
            (low, middle) if _compared(words, blocks[middle, 1], blocks[middle, 2], wanted) > 0 else (middle, high)
        )
    at, start, stop = blocks[low]
    word, lemma, lemma_length, order = np.empty(_LONGEST, np.uint8), np.empty(_LONGEST, np.uint8), 0, -1
    word[: stop - start] = words[start:stop]
    while order < 0 and at < len(data):
        at, length, kept, rest, added = _next(data, at, word)
        if kept >= 0:
            lemma_length = min(kept + added, _LONGEST)
            for offset in range(lemma_length):
                lemma[offset] = word[offset] if offset < kept else data[rest + offset - kept]
        order = _compared(word, 0, length, wanted)
    return None if order else lemma[:lemma_length]
