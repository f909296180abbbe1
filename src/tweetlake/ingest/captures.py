"""What deduplication knows about a capture, whether it has just been decoded or lies in an index file."""

from functools import partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tweetlake.index.definitions import LOCAL_ID
from tweetlake.index.lookup import Lookup
from tweetlake.index.posts import rank_values
from tweetlake.model.captures import RANK
from tweetlake.model.post import MADE_UP
from tweetlake.runtime.arrays import NO_TIME, Ints, to_arrow, to_ints
from tweetlake.text.fold import fold

SECOND = 1_000_000
# Up to format 2, a made-up id was a hash of all of its row's cells, of this many digits.
_OLD_DIGITS = 24


class Capture(NamedTuple):
    id: str
    # The post's key where that is not the id. For a new capture, the key that its record alone gives.
    other_key: str | None
    local_id: bool
    author: str | None
    author_id: str | None
    # Its time in microseconds, cut to the second.
    second: int
    text_hash: int
    digest: int
    edited_at: int
    fullness: int
    engagement: int
    event_at: int
    load: int
    sequence: int
    collection: str
    # Whether it is known never to have stood for its post in its collection, or to have stopped.
    is_replaced: bool

    @property
    def key(self) -> str:
        return self.other_key or self.id

    @property
    def rank(self) -> tuple[int, ...]:
        return tuple(getattr(self, name) for name in RANK)

    @property
    def is_made_up(self) -> bool:
        return self.id.startswith(MADE_UP)

    @property
    def has_id_from_wording(self) -> bool:
        """Whether any row with the same author, time and text gets this id too."""
        return self.is_made_up and len(self.id.split("-")[1]) != _OLD_DIGITS

    def is_twin_of(self, other: "Capture") -> bool:
        """For two captures of one second and text: whether that makes them the same post."""
        # Format 2 also made ids up for the rows of a table that only numbered them.
        if other.is_made_up and (self.is_made_up or (self.local_id and not other.has_id_from_wording)):
            return self._handle == other._handle
        if self.second == NO_TIME:
            return False
        if self.author and other.author:
            return self._handle == other._handle
        return self.author_id is not None and self.author_id == other.author_id

    @property
    def _handle(self) -> str | None:
        return self.author and fold(self.author)


def of_decoded(posts: pa.Table) -> pa.Table:
    """The fields of `Capture` up to `event_at`, for posts that have their row values."""
    other_keys = posts["first_id"]
    if pc.any(posts["local_id"]).as_py():
        numbered = pc.binary_join_element_wise(posts["id"], posts["text_hash"].cast(pa.string()), "~")
        other_keys = pc.if_else(posts["local_id"], numbered, other_keys)
    return pa.table(
        {"id": posts["id"], "other_key": other_keys}
        | {name: posts[name] for name in ("local_id", "author", "author_id")}
        | {"second": to_arrow(seconds_of(to_ints(posts["created_at"], NO_TIME)))}
        | {name: to_arrow(to_ints(posts[name], 0)) for name in ("text_hash", "digest", *RANK)}
    )


def of_rows(lookup: Lookup, rows: Ints) -> pa.Table:
    """All fields of `Capture`, for rows of index files."""
    return pa.table(
        {"id": lookup.texts("id", rows), "other_key": lookup.texts("post_key", rows)}
        | {"local_id": lookup.have(LOCAL_ID, rows)}
        | {name: lookup.texts(name, rows) for name in ("author", "author_id")}
        | {"second": seconds_of(lookup.times(rows))}
        | {name: lookup.values(name, rows) for name in ("text_hash", "digest")}
        | {name: lookup.each(rows, partial(rank_values, name)) for name in RANK}
        | {"load": lookup.numbers("load", rows)}
        | {"sequence": lookup.values("sequence", rows), "collection": lookup.texts("collection", rows)}
        | {"is_replaced": lookup.numbers("replaced_in", rows) > 0}
    )


def as_captures(table: pa.Table) -> list[Capture]:
    return list(map(Capture._make, zip(*table.to_pydict().values(), strict=True)))


def seconds_of(times: Ints) -> Ints:
    return np.where(times == NO_TIME, NO_TIME, times - times % SECOND)


def wordings_of(seconds: Ints, text_hashes: Ints) -> Ints:
    """One number for each pair of a second and a text. The product wraps round, as a hash should."""
    return seconds // SECOND * 0x1E3779B97F4A7C15 ^ text_hashes
