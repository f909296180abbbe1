"""simplemma's dictionaries, unpacked by a compiled loop.

Its own loader takes a second for each million words, and a few stray posts in each of thirty languages would cost more
than all the others. A test compares the two.
"""

import lzma
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from simplemma.strategies.dictionaries.dictionary_factory import DATA_FOLDER, SUPPORTED_LANGUAGES

from tweetlake.arrays import Numbers
from tweetlake.kernels import kernel

LANGUAGES = SUPPORTED_LANGUAGES
_MAGIC = b"SMFC1"
# In place of the number of bytes to cut from a word to get its lemma.
_AS_BEFORE, _SPELLED_OUT = 254, 255


class Dictionary(Mapping[str, str]):
    def __init__(self, language: str) -> None:
        data = lzma.decompress((DATA_FOLDER / f"{language}.plzma").read_bytes())
        if not data.startswith(_MAGIC):
            raise ValueError("simplemma's dictionaries have another format")
        # Some languages are stored back to front.
        self._step = -1 if data[len(_MAGIC)] & 1 else 1
        self._bytes, self._starts = _unpacked(np.frombuffer(data, np.uint8), len(_MAGIC) + 1)
        self._view, self._bounds = self._bytes.data, self._starts.data

    def get_dictionary(self, lang: str) -> "Dictionary":
        """As simplemma's `DictionaryFactory`."""
        return self

    def get(self, key: str, default: Any = None) -> Any:
        place = _find(self._bytes, self._starts, key.encode()[:: self._step])
        return default if place < 0 else self._text(2 * place + 1)

    def __getitem__(self, key: str) -> str:
        if (lemma := self.get(key)) is None:
            raise KeyError(key)
        return str(lemma)

    def __iter__(self) -> Iterator[str]:
        return map(self._text, range(0, 2 * len(self), 2))

    def __len__(self) -> int:
        return len(self._starts) // 2

    def _text(self, place: int) -> str:
        return bytes(self._view[self._bounds[place] : self._bounds[place + 1]])[:: self._step].decode()


@kernel
def _number(data: Numbers, at: int) -> tuple[int, int]:
    value = shift = 0
    while data[at] > 127:
        value, shift, at = value | (data[at] & 127) << shift, shift + 7, at + 1
    return value | data[at] << shift, at + 1


@kernel
def _unpacked(data: Numbers, header: int) -> tuple[Numbers, Numbers]:
    """Words and lemmas by turns, and where each starts. A stored word shares its start with the one before."""
    count, first = _number(data, header)
    starts, text = np.zeros(2 * count + 1, np.uint32), np.empty(0, np.uint8)
    # The first pass only measures.
    for is_copying in (False, True):
        at, size, word, lemma, lemma_length = first, 0, 0, 0, 0
        for entry in range(count):
            kept, at = _number(data, at)
            source, word = word, size
            added, at = _number(data, at)
            for half in range(2):
                if is_copying:
                    for offset in range(np.uint64(kept)):
                        text[np.uint64(size) + offset] = text[np.uint64(source) + offset]
                    for offset in range(np.uint64(added)):
                        text[np.uint64(size + kept) + offset] = data[np.uint64(at) + offset]
                at, size = at + added, size + kept + added
                starts[2 * entry + half + 1] = size
                if half:
                    lemma, lemma_length = size - kept - added, kept + added
                elif data[at] == _AS_BEFORE:
                    source, kept, added, at = lemma, lemma_length, 0, at + 1
                else:
                    source, kept = word, 0 if data[at] == _SPELLED_OUT else size - word - data[at]
                    added, at = _number(data, at + 1)
        if not is_copying:
            text = np.empty(size, np.uint8)
    return text, starts


@kernel
def _find(text: Numbers, starts: Numbers, word: Any) -> int:
    low, high = 0, len(starts) // 2
    while low < high:
        middle = (low + high) // 2
        own = text[starts[2 * middle] : starts[2 * middle + 1]]
        same = 0
        while same < min(len(own), len(word)) and own[same] == word[same]:
            same += 1
        if same == len(own) == len(word):
            return middle
        if same == len(own) or (same < len(word) and own[same] < word[same]):
            low = middle + 1
        else:
            high = middle
    return -1
