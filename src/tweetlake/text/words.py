"""Splitting text into the words that searches find. Indexes and queries both split with `words`."""

from collections.abc import Callable, Iterator
from functools import cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import regex

from tweetlake.runtime.arrays import Ints, offsets_of, ranges, to_arrow, to_ints, to_mask
from tweetlake.text.fold import fold

_URL = r"https?://[!-~]*"
# Scripts written without spaces. Each character counts as a word, so a phrase finds a word inside unspaced text.
_UNSPACED = r"[\p{scx=Han}\p{scx=Hiragana}\p{scx=Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]"
_BLANK, _LETTER, _CHARACTER, _COMBINING, _UNSEEN = range(5)


def words(texts: pa.Array) -> pa.LargeListArray:
    """The folded words of each text, in order, as lists over a dictionary that may hold repeats."""
    without_urls = pc.replace_substring_regex(pc.ascii_lower(texts.fill_null("")), _URL, " ")
    return split_words(without_urls, _BLANK_ASCII, pc.binary_length, _space_folded_words)


def blanking(kept: str) -> bytes:
    """A `bytes.translate` table that blanks all ASCII but letters, digits and `kept`. Other bytes stay."""
    return bytes(byte if byte > 127 or chr(byte).isalnum() or chr(byte) in kept else ord(" ") for byte in range(256))


_BLANK_ASCII = blanking("_")


def split_words(
    texts: pa.Array, blanks: bytes, is_word: Callable[[pa.Array], pa.Array], space_words: Callable[[list[str]], str]
) -> pa.LargeListArray:
    """Cuts texts into runs at `blanks`. An ASCII run is a word if `is_word`. `space_words` splits the others."""
    runs = pc.ascii_split_whitespace(_translate(texts, blanks))
    encoded = runs.values.dictionary_encode()
    # ASCII runs are words already. Only the distinct others need Unicode's rules, and may hold several words.
    vocabulary, first_words, word_counts = _split_runs(encoded.dictionary, is_word, space_words)
    run_codes = to_ints(encoded.indices)
    counts = word_counts[run_codes]
    # Few runs hold more than one word, so only those are expanded.
    offsets, indices = offsets_of(counts), np.repeat(first_words.astype(np.int32)[run_codes], counts)
    several = np.flatnonzero(counts > 1)
    indices[ranges(offsets[several], counts[several])] = ranges(first_words[run_codes[several]], counts[several])
    codes = pa.DictionaryArray.from_arrays(to_arrow(indices), vocabulary, safe=False)
    return pa.LargeListArray.from_arrays(to_arrow(offsets[to_ints(runs.offsets)]), codes)


def words_of(text: str) -> list[str]:
    if text.isascii() and text.isalnum():
        return [text.lower()]
    found: list[str] = words(pa.array([text]))[0].as_py()
    return found


def placed_words(text: str) -> Iterator[tuple[str, int, int]]:
    """The words of one text, each with where it starts and ends."""
    for match in _spelled().finditer(text):
        for word in () if match["url"] else [fold(match[0])] if match[0].isalnum() else words_of(match[0]):
            yield word, *match.span()


@cache
def _spelled() -> regex.Pattern[str]:
    letter = rf"(?!(?i:{_URL}))[[\p{{L}}\p{{N}}_]--{_UNSPACED}]"
    combining = r"[\p{M}\u00ad]*"
    return regex.compile(rf"(?P<url>(?i:{_URL}))|{_UNSPACED}{combining}|(?:{letter}{combining})+", regex.VERSION1)


def _translate(texts: pa.StringArray, table: bytes) -> pa.StringArray:
    _, offsets, data = texts.buffers()
    translated = pa.py_buffer(data.to_pybytes().translate(table))
    return pa.Array.from_buffers(texts.type, len(texts), [None, offsets, translated], offset=texts.offset)


def _split_runs(
    runs: pa.StringArray, is_word: Callable[[pa.Array], pa.Array], space_words: Callable[[list[str]], str]
) -> tuple[pa.Array, Ints, Ints]:
    """A vocabulary, and for each run where its words start in it and how many they are."""
    first_words = np.arange(len(runs))
    counts = np.minimum(to_ints(is_word(runs)), 1)
    others = np.flatnonzero(~to_mask(pc.string_is_ascii(runs)))
    if not len(others):
        return runs, first_words, counts
    spaced = space_words(runs.take(others).to_pylist())
    split = pc.ascii_split_whitespace(pa.array(spaced.split("\n"), pa.string()))
    is_filled = to_ints(pc.binary_length(split.values)) > 0
    offsets = offsets_of(is_filled)[to_ints(split.offsets)]
    first_words[others] = len(runs) + offsets[:-1]
    counts[others] = np.diff(offsets)
    return pa.concat_arrays([runs, split.values.filter(is_filled)]), first_words, counts


def _space_folded_words(runs: list[str]) -> str:
    """Folds runs of text, and returns a line for each with only spaces between its words."""
    points = np.frombuffer("\n".join(map(fold, runs)).encode("utf-32-le"), np.uint32)
    present = np.flatnonzero(np.bincount(points))
    table = np.zeros(present[-1] + 1, np.uint8)
    table[present] = [_kind_of(point) for point in present.tolist()]
    kinds = table[points]
    points, kinds = points[kinds != _UNSEEN], kinds[kinds != _UNSEEN]
    # A combining mark belongs to the character before it, and is blank after a blank.
    bases = kinds[np.maximum.accumulate(np.where(kinds == _COMBINING, 0, np.arange(len(kinds))))]
    blank = (bases == _BLANK) | (bases == _COMBINING)
    points = np.where(blank & (points != ord("\n")), np.uint32(ord(" ")), points)
    starts_word = (kinds == _CHARACTER) | ((kinds == _LETTER) & (np.roll(bases, 1) == _CHARACTER))
    return np.insert(points, np.flatnonzero(starts_word), ord(" ")).tobytes().decode("utf-32-le")


@cache
def _kind_of(point: int) -> int:
    character = chr(point)
    # Variation selectors, the keycap and the soft hyphen change how text looks, not what it says.
    if regex.match(r"[\p{Variation_Selector}\u20e3\u00ad]", character):
        return _UNSEEN
    if regex.match(r"\p{M}", character):
        return _COMBINING
    if not regex.match(r"[\p{L}\p{N}_]", character):
        return _BLANK
    return _CHARACTER if regex.match(_UNSPACED, character) else _LETTER
