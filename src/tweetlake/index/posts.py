"""From rows to the posts that they are captures of, and back.

The captures of one post share a key. That is their id, except for edited tweets, tables' own numbers and made-up ids.
"""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tweetlake.index.encoding import encode, unite
from tweetlake.index.keys import Keys
from tweetlake.index.reading import IndexFile
from tweetlake.runtime.arrays import Ints, join, tally


def post_keys(posts: pa.Table) -> pa.ChunkedArray:
    """The key of each post, given its columns `id` and `post_key`."""
    return pc.coalesce(posts["post_key"], posts["id"])


def keys_at(file: IndexFile, rows: Ints) -> pa.Array:
    """The key of each row's post, as text."""
    ids = file.texts("id", rows)
    return pc.coalesce(file.texts("post_key", rows), ids) if len(file["post_key"].keys) else ids


def posts_of(rows: Sequence[tuple[IndexFile, Ints]]) -> Keys:
    """The distinct keys of the posts that some rows of some files are captures of."""
    found = [
        encode(keys_at(file, listed), "id")[0]
        if len(file["post_key"].keys)
        else file["id"].keys.subset(tally(file["id"].code_of(listed), file.rows)[0])
        for file, listed in rows
        if len(listed)
    ]
    return unite(found or [Keys.of()])[0]


def captures_of(file: IndexFile, posts: Keys) -> tuple[Ints, Ints]:
    """A pair for each capture of the posts in a file: the post's place in `posts`, and the row."""
    places, rows = file.rows_with("id", posts)
    if not len(file["post_key"].keys):
        return places, rows
    by_id = np.flatnonzero(file["post_key"].code_of(rows) < 0)
    other_places, other_rows = file.rows_with("post_key", posts)
    return join([places[by_id], other_places]), join([rows[by_id], other_rows])


def rank_values(name: str, file: IndexFile, rows: Ints) -> Ints:
    """One of the values of `RANK`, for each row."""
    return file.values(name, rows) if name == "engagement" else file.numbers(name, rows)
