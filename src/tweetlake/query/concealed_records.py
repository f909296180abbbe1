"""Source records without the copies of concealed posts, and without scrubbed locations."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tweetlake.model.post import SOURCE_RECORD
from tweetlake.runtime.arrays import INT64_MAX, Mask, is_among, to_ints, to_mask
from tweetlake.store.segments import RowGroup
from tweetlake.text.id_tokens import may_hold

if TYPE_CHECKING:
    from tweetlake.index.annotations import Annotations
    from tweetlake.query.concealed import Concealed

QUOTED = ["quote_of_id", "quote_of_author_id"]
# Only a post that refers to another holds a copy of one.
REFERENCES = ["quote_of_id", "retweet_of_id", "reply_to_id"]
# The columns that tell what becomes of a source record.
RECORD_INPUTS = list(dict.fromkeys(["id", "sequence", *QUOTED, *REFERENCES, *SOURCE_RECORD]))
# Matches every record in which a post or an account shows that it is private.
SHOWS_PRIVATE = r"""protected[\\"']+: ?[tT]rue|visibility[\\"']+: ?[\\"']+(direct|private)"""
# Reads more columns of the same posts.
Reader = Callable[[Sequence[str]], pa.Table]


class ConcealedRecords(NamedTuple):
    """Gives an index the source records as they may be shown."""

    annotations: "Annotations"
    concealed: "Concealed"

    def state(self, columns: Sequence[str], sequences: Sequence[int] = (0, INT64_MAX)) -> str:
        return self.annotations.state(columns, sequences) + self.concealed.state

    def read(self, group: RowGroup, columns: Sequence[str]) -> pa.Table:
        return with_concealed_records(self.concealed, self.annotations.read(group, columns), group.read).select(columns)


def with_concealed_records(concealed: "Concealed", posts: pa.Table, read: Reader) -> pa.Table:
    from tweetlake.formats.post_redaction import with_redacted_records

    posts = completed(posts, REFERENCES, read)
    suspects = np.any([to_mask(posts[name].is_valid()) for name in REFERENCES], axis=0) & concealed.takes_private
    if suspects.any():
        posts = completed(posts, SOURCE_RECORD, read)
        referring = posts.select(SOURCE_RECORD).filter(suspects).columns
        found = [to_mask(pc.match_substring_regex(records, SHOWS_PRIVATE)) for records in referring]
        suspects[suspects.copy()] = np.any(found, axis=0)
    if not (suspects.any() or concealed.has_posts or concealed.scrubs):
        return posts
    posts = completed(posts, RECORD_INPUTS, read)
    quotes, scrubbed = quoting(concealed, posts), is_among(to_ints(posts["sequence"]), concealed.scrubbed_sequences)
    suspects |= quotes | scrubbed | may_hold_any(concealed, posts["raw"]) | may_hold_any(concealed, posts["context"])
    return with_redacted_records(posts, concealed, suspects, quotes, scrubbed).posts


def quoting(concealed: "Concealed", posts: pa.Table) -> Mask:
    """Which posts quote a concealed one, by their `QUOTED` columns."""
    found = np.zeros(len(posts), bool)
    for name, is_concealed in tests_of_quoted(concealed) if concealed.has_posts else ():
        ids = [quoted for quoted in posts[name].unique().drop_null().to_pylist() if is_concealed(quoted)]
        found |= to_mask(pc.is_in(posts[name], pa.array(ids, pa.string())))
    return found


def tests_of_quoted(concealed: "Concealed") -> list[tuple[str, Callable[[str], bool]]]:
    return [("quote_of_id", concealed.is_post), ("quote_of_author_id", concealed.is_author)]


def may_hold_any(concealed: "Concealed", records: pa.ChunkedArray) -> Mask:
    if concealed.has_posts or concealed.scrubs:
        return may_hold(records, lambda: concealed.tokens)
    return np.zeros(len(records), bool)


def completed(posts: pa.Table, columns: Sequence[str], read: Reader) -> pa.Table:
    if lacking := [name for name in columns if name not in posts.column_names]:
        more = read(lacking)
        for name in lacking:
            posts = posts.append_column(name, more[name])
    return posts
