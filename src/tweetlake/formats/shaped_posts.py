"""Posts of a format whose rules work on columns. They wait as values on a tape until a whole batch is there."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import msgspec
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tweetlake.formats.extraction.tape import Forgiving, Tape
from tweetlake.formats.extraction.values import Values
from tweetlake.formats.identity import made_up_id
from tweetlake.model.post import Post
from tweetlake.runtime.arrays import Ints, Mask, join, to_mask, with_column, with_rows

Columns = dict[str, pa.Array]


class ColumnRules(NamedTuple):
    shape: type[msgspec.Struct]
    # Gives the columns of `AS_DECODED`, by way of `posts_with`. With `read_later` it also takes each post's page.
    posts_of: Callable[..., pa.Table]
    # Links posts of the same piece, once all have ids. It is given each one's piece.
    linked: Callable[[pa.Table, Values, Ints], pa.Table] | None = None
    # Which of the finished posts rank higher, by `WITH_NOTE`.
    has_note: Callable[[pa.Table], Mask] | None = None
    # For a format that adds records without values. They are read together, and this decodes the doubted ones.
    read_later: Forgiving | None = None


class Shaped(NamedTuple):
    """A record that has been accepted on its own, with its value if the forgiving decoder has read it."""

    value: Any
    record: bytes
    local_id: bool = False
    # What the post shares with the others of its page.
    page: object = None


class ShapedPosts:
    def __init__(self, rules: ColumnRules, is_compiled: bool = False) -> None:
        self._rules, self._is_compiled = rules, is_compiled
        self._roots: list[Ints] = []
        self._records: list[pa.Array] = []
        self.decoded: list[Shaped] = []
        # The places in the batch of the posts that `read` took, and of the decoded ones.
        self.read_places: list[int] = []
        self.decoded_places: list[int] = []

    @cached_property
    def _tape(self) -> Tape:
        return Tape(self._rules.shape, self._is_compiled)

    def read(self, data: bytes, starts: Ints, stops: Ints, is_post: Callable[[Values], Mask]) -> Values:
        """Takes those of the records at these spans that `is_post` accepts. The others come back as null."""
        roots, records = self._tape.read(data, starts, stops)
        taken = is_post(values := Values(self._tape, roots))
        self._roots.append(roots[taken])
        self._records.append(records if taken.all() else records.filter(taken))
        return values.where(taken)

    def table(self, pieces: Ints) -> pa.Table:
        """The posts that `read` took, and then the decoded ones. `pieces` has the number of each one's piece."""
        records = [shaped.record for shaped in self.decoded]
        if decode := self._rules.read_later:
            roots, copies = self._tape.read_whole(records, decode)
            more = [[None] * len(self.read_places) + [shaped.page for shaped in self.decoded]]
        else:
            roots, copies = self._tape.add([shaped.value for shaped in self.decoded]), pa.array(records, pa.binary())
            more = []
        values = Values(self._tape, join([*self._roots, roots]))
        posts = with_column(self._rules.posts_of(values, *more), "raw", pa.chunked_array([*self._records, copies]))
        is_local = np.zeros(len(posts), bool)
        is_local[len(posts) - len(self.decoded) :] = [shaped.local_id for shaped in self.decoded]
        posts = with_column(posts, "local_id", pa.array(is_local))
        lacks_id = to_mask(posts["id"].is_null())
        posts = amended(posts, lacks_id, ["id", "author", "author_id", "created_at", "text"], _make_up_id)
        return self._rules.linked(posts, values, pieces) if self._rules.linked else posts

    def with_notes(self, posts: pa.Table) -> Mask:
        """Which of the rows of `table` rank higher than their decoder could tell."""
        return self._rules.has_note(posts) if self._rules.has_note else np.zeros(len(posts), bool)


def joined(*parts: pa.Array | str) -> pa.Array:
    """Texts end to end, or null where one of them is."""
    return pc.binary_join_element_wise(*parts, "")


def amended(posts: pa.Table, rows: Mask, columns: Sequence[str], rule: Callable[[Post], None]) -> pa.Table:
    """Applies a rule for single posts to some rows. It sees and changes only these columns."""
    if not rows.any():
        return posts
    chosen = posts.select(columns).filter(rows)
    singles = [Post(**row) for row in chosen.to_pylist()]
    for post in singles:
        rule(post)
    patch = pa.table([[getattr(post, name) for post in singles] for name in columns], schema=chosen.schema)
    return with_rows(posts, rows, patch)


def _make_up_id(post: Post) -> None:
    post.id = made_up_id(post)
