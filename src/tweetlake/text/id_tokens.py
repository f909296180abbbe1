"""Finding the source records that hold any of many ids or handles as a whole word, by the words' hashes."""

import re
from collections.abc import Callable

import numpy as np
import pyarrow as pa

from tweetlake.runtime.arrays import Ints, Mask, is_among, text_buffers, unique, whole

_BITS = (1 << 40) - 1
# Below these sizes, plain Python is done before the compiled loops have loaded.
_FEW_IDS, _FEW_BYTES = 1000, 1 << 18
# Shorter ids turn up in any record by chance, as counts and offsets.
DISTINCTIVE_ID_LENGTH = 6
_LABELLED_ID = re.compile(r"""id(?:_str)?\\?["']?\s*[:=]\s*\\?["']?(\w+)|\\?/(\w+)\\?["']""")


def token_hash(text: str, first: bool = False) -> int:
    """A hash of the text's last word, or with `first` of its first.

    The last word is all of a numeric id, and the most distinctive word of a URI.
    """
    state = 0
    for byte in (re.findall(rb"\w+", text.encode(errors="replace").lower()) or [b""])[0 if first else -1]:
        state = (state * 33 + byte) & _BITS
    return state


def token_hashes(ids: pa.Array | pa.ChunkedArray) -> Ints:
    """The distinct values of `token_hash` for some ids, ascending."""
    if len(ids := ids.drop_null()) <= _FEW_IDS:
        return unique(np.array(list(map(token_hash, ids.to_pylist())), np.int64))
    from tweetlake.text.token_loops import last_words

    return unique(last_words(*text_buffers(ids)))


def may_hold(records: pa.Array | pa.ChunkedArray, tokens: Callable[[], Ints]) -> Mask:
    """Which records may hold a word with one of the ascending hashes that `tokens` gives. Of a few records, all may."""
    if records.nbytes <= _FEW_BYTES:
        known: Mask = whole(records).is_valid().to_numpy(zero_copy_only=False)
        return known
    if not len(wanted := tokens()):
        return np.zeros(len(records), bool)
    from tweetlake.text.token_loops import holding

    return holding(*text_buffers(whole(records).view(pa.string())), wanted)


def number_tokens(records: pa.Array | pa.ChunkedArray) -> Ints:
    """The hash of each word that starts with a digit, in all the records. Nearly every id ends in such a word."""
    if records.nbytes <= _FEW_BYTES:
        words = {word for record in records.drop_null().to_pylist() for word in re.findall(rb"\b\d\w*", record)}
        return np.array([token_hash(word.decode()) for word in words], np.int64)
    from tweetlake.text.token_loops import number_words

    return number_words(*text_buffers(whole(records).view(pa.string())))


def names_any(record: bytes, tokens: Ints) -> bool:
    """Whether a record that cannot be parsed names an id with one of these ascending hashes."""
    text = record.decode(errors="replace")
    words = {word for word in re.findall(r"\w+", text) if len(word) >= DISTINCTIVE_ID_LENGTH}
    words.update(labelled or in_address for labelled, in_address in _LABELLED_ID.findall(text))
    return bool(is_among(np.array(list(map(token_hash, words)), np.int64), tokens).any())
