"""Cutting texts into the tokens that lemmas and names are made of."""

from itertools import chain
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import regex

from tweetlake.runtime.arrays import Ints, offsets_of, to_ints

# Each piece keeps the space before it, so that joining pieces gives a name as it was written.
_PIECE = regex.compile(
    r"""\s*+(?:
      (?i:https?://|www\.)\S+ | @\w+ | \$[A-Za-z]{1,6}(?:[._][A-Za-z]{1,2})?\b
    | (?:[A-Za-z]\.){2,} | [0-9]+(?:[.,:][0-9]+)+
    | [\p{L}\p{N}_][\p{L}\p{N}\p{Mc}_[\p{Mn}--\p{Variation_Selector}]]*+(?:(?:&|['’](?![sS]\b))[\p{L}\p{N}]+)*
    | ['’][sS]\b | \.+ | [!?]+ | \X )""",
    regex.VERBOSE | regex.VERSION1,
)
URL = r"^(?i:https?://|www\.)"


class Tokens(NamedTuple):
    # The pieces of all texts in order, and where each text's pieces start.
    pieces: list[str]
    starts: Ints
    # The distinct tokens, and each piece's place among them.
    vocabulary: pa.Array
    codes: Ints

    @property
    def owners(self) -> Ints:
        """For each piece, the number of the text that it is in."""
        return np.repeat(np.arange(len(self.starts) - 1), np.diff(self.starts))


def tokenize(texts: list[str]) -> Tokens:
    # Without trailing space, a failed match cannot be tried again from each of its characters.
    found = [_PIECE.findall(text.rstrip()) for text in texts]
    pieces = list(chain.from_iterable(found))
    encoded = pc.utf8_ltrim_whitespace(pa.array(pieces, pa.string())).dictionary_encode()
    return Tokens(
        pieces, offsets_of(np.fromiter(map(len, found), np.int64)), encoded.dictionary, to_ints(encoded.indices)
    )
