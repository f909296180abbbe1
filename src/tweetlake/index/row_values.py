"""Numbers that an index file keeps for each row, but that are never searched. They tell captures apart."""

from itertools import pairwise

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from xxhash import xxh3_64_intdigest

from tweetlake.runtime.arrays import Ints, text_buffers, to_arrow, to_ints

COMPUTED_VALUES = ["digest", "text_hash", "engagement"]
ROW_VALUES = ("sequence", *COMPUTED_VALUES)
_COUNTS = ("likes", "retweets", "replies", "quotes")
# The columns of a segment that they are made from.
ROW_VALUE_COLUMNS = ("sequence", "raw", "context", "text", *_COUNTS)
# They are compared only among the captures of one post, or the posts of one second, so these few bytes are enough.
_DIGEST_BITS, _TEXT_BITS = 48, 40


def with_row_values(posts: pa.Table) -> pa.Table:
    """Adds the columns `digest`, `text_hash` and `engagement`, unless the posts have them."""
    if "digest" in posts.column_names:
        return posts
    digests = hashes(posts["raw"])
    if posts["context"].null_count < len(posts):
        digests += 3 * hashes(posts["context"]) * to_ints(posts["context"].is_valid())
    # Each count is capped, so that their sum cannot overflow.
    engagement = sum(np.minimum(to_ints(posts[name], 0), 2**60) for name in _COUNTS)
    return (
        posts.append_column("digest", to_arrow(digests & (2**_DIGEST_BITS - 1)))
        .append_column("text_hash", to_arrow(text_hashes(posts["text"])))
        .append_column("engagement", to_arrow(np.asarray(engagement)))
    )


def text_hashes(texts: pa.Array | pa.ChunkedArray) -> Ints:
    """Equal for texts that differ only as saving a table changes them: in line endings, or in space at their ends."""
    found: Ints = hashes(pc.utf8_trim_whitespace(pc.replace_substring(texts, "\r\n", "\n"))) & (2**_TEXT_BITS - 1)
    return found


def hashes(values: pa.Array | pa.ChunkedArray) -> Ints:
    """A 64-bit hash of each text or record. A null counts as empty."""
    found: list[int] = []
    for chunk in values.chunks if isinstance(values, pa.ChunkedArray) else [values]:
        bounds, data = text_buffers(chunk.view(pa.string()) if chunk.type == pa.binary() else chunk)
        view = data.data
        found += [xxh3_64_intdigest(view[start:stop]) for start, stop in pairwise(bounds.tolist())]
    return np.array(found, np.uint64).view(np.int64)
