"""Masking banned words. Only whole words are masked, so `classic` stays."""

from collections.abc import Iterable

import pyarrow as pa
import pyarrow.compute as pc
import regex

from tweetlake.text.topic_words import CHARACTER
from tweetlake.text.words import blanking

WORD = regex.compile(rf"(?:{CHARACTER})+", regex.VERSION1)
_ASCII_ONLY = blanking("")[:128].lower() + b" " * 128


class Masker:
    def __init__(self, banned: Iterable[str]) -> None:
        self._banned = frozenset(banned)
        self._ascii = frozenset(word.encode() for word in self._banned)
        self._is_all_ascii = all(map(str.isascii, self._banned))

    def __call__(self, text: str) -> str:
        """Masks each banned word in a text with stars, except for its first and last character."""
        return WORD.sub(self._masked, text) if self.may_hold_banned(text.encode()) else text

    def may_hold_banned(self, text: bytes) -> bool:
        """Whether a text may hold a banned word. Most do not, and this is ten times quicker than masking."""
        if self._is_all_ascii:
            return not self._ascii.isdisjoint(text.translate(_ASCII_ONLY).split())
        return not self._banned.isdisjoint(WORD.findall(text.decode(errors="replace").lower()))

    def column(self, values: pa.Array) -> pa.Array:
        """Masks texts, or lists of them."""
        if pa.types.is_list(values.type):
            offsets = pc.subtract(values.offsets, values.offsets[0])
            return pa.ListArray.from_arrays(offsets, self.column(values.flatten()), values.type, mask=values.is_null())
        return pa.array([text and self(text) for text in values.to_pylist()], values.type)

    def _masked(self, match: regex.Match[str]) -> str:
        word = match[0]
        return f"{word[0]}{'*' * (len(word) - 2)}{word[-1]}" if len(word) > 2 and word.lower() in self._banned else word
