"""Finding, in one pass over source records, those that hold any of many ids or handles as a whole word."""

import re

import numpy as np
import pyarrow as pa

from tweetlake.runtime.arrays import Mask, Numbers, whole
from tweetlake.runtime.kernels import kernel, read_only

# Each byte of a word, in lower case, and 0 for any other.
_LETTERS = np.array(
    [ord(chr(byte).lower()) if byte < 128 and re.match(r"\w", chr(byte)) else 0 for byte in range(256)], np.uint8
)
_BITS = (1 << 40) - 1
_FILTER = (1 << 18) - 1


def token_hash(text: str, first: bool = False) -> int:
    """A hash of the text's last word, or with `first` of its first.

    The last word is all of a numeric id, and the most distinctive word of a URI.
    """
    state = 0
    for byte in (re.findall(rb"\w+", text.encode(errors="replace").lower()) or [b""])[0 if first else -1]:
        state = (state * 33 + byte) & _BITS
    return state


def holds_token(records: pa.Array | pa.ChunkedArray, token_hashes: Numbers) -> Mask:
    """Which records hold a word with one of these hashes. There may be false positives."""
    records = whole(records)
    if records.null_count == len(records) or not len(token_hashes):
        return np.zeros(len(records), bool)
    _, offsets, data = records.buffers()
    starts = np.frombuffer(offsets, np.int32)[records.offset : records.offset + len(records) + 1]
    return _search(read_only(starts), read_only(np.frombuffer(data or b"", np.uint8)), token_hashes)


@kernel
def _search(starts: Numbers, data: Numbers, token_hashes: Numbers) -> Mask:
    found, may_be = np.zeros(len(starts) - 1, np.bool_), np.zeros(_FILTER + 1, np.bool_)
    for token in token_hashes:
        may_be[token & _FILTER] = True
    # Between words the state is 0.
    may_be[0] = may_be[0] and token_hashes[-1] != 0
    for record in range(len(found)):
        state, stop = 0, np.uint64(starts[record + 1])
        for at in range(np.uint64(starts[record]), stop + np.uint64(1)):
            letter = _LETTERS[data[at]] if at < stop else 0
            if may_be[state & _FILTER] and not letter:
                place = np.searchsorted(token_hashes, state & _BITS)
                found[record] |= place < len(token_hashes) and token_hashes[place] == state & _BITS
            # Resets the state between words, without a branch.
            state = (state * 33 + letter) * (letter != 0)
    return found
