"""Finding where JSON objects end without parsing them."""

import re
from collections.abc import Iterator

import numpy as np

_OPENING = re.compile(rb'\{\s*"[^"\n]{1,64}"')
_NESTED = re.compile(rb"[:\[]\s*$")


class Scanner:
    """Tracks the depth of braces across chunks. Brackets are ignored, so an array's objects count as records."""

    def __init__(self) -> None:
        self._depth = 0
        self._in_string = False
        self._escaping = False

    def ends(self, chunk: bytes) -> list[int]:
        """The offset after each outermost object that ends in this chunk."""
        if not chunk:
            return []
        data = np.frombuffer(chunk, np.uint8)
        is_quote, is_backslash = data == ord('"'), data == ord("\\")
        if self._escaping:
            is_quote[0] = is_backslash[0] = False
        backslashes = np.flatnonzero(is_backslash)
        run_starts = np.maximum.accumulate(np.where(np.diff(backslashes, prepend=-2) > 1, backslashes, 0))
        escaped = backslashes[(backslashes - run_starts) % 2 == 0] + 1
        self._escaping = bool(len(escaped) and escaped[-1] == len(data))
        is_quote[escaped[escaped < len(data)]] = False
        quotes = np.flatnonzero(is_quote)

        braces = np.flatnonzero((data == ord("{")) | (data == ord("}")))
        braces = braces[np.searchsorted(quotes, braces) % 2 == self._in_string]
        self._in_string ^= len(quotes) % 2 == 1
        depths = self._depth + np.cumsum(np.where(data[braces] == ord("{"), 1, -1))
        # A stray closing brace ends nothing, and must not make the rest of the file look nested.
        floors = np.minimum.accumulate(np.minimum(depths, 0))
        depths -= floors
        if len(depths):
            self._depth = int(depths[-1])
        ends: list[int] = (braces[(depths == 0) & (np.diff(floors, prepend=0) == 0)] + 1).tolist()
        return ends


def restarts(damaged: bytes) -> Iterator[int]:
    """Yields offsets at which another record may start inside a damaged one.

    These are wherever the damaged record's first bytes come again, other than as a value.
    """
    if not (opening := _OPENING.search(damaged)):
        return
    start = opening.start()
    while (start := damaged.find(opening[0], start + 1)) > 0:
        if not _NESTED.search(damaged, max(0, start - 64), start):
            yield start
