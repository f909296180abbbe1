"""The formats of platforms' JSON records, and reading stored records by them."""

from collections.abc import Iterable, Sequence

import numpy as np

from tweetlake.formats import (
    bluesky,
    compliance_results,
    gap_notices,
    gnip,
    mastodon,
    snscrape,
    twitter_notices,
    twitter_v1,
    twitter_v2,
    wrapped_tweets,
    x_graphql,
)
from tweetlake.formats.batch import Batch
from tweetlake.formats.json_values import JsonFormat, NotAPostError, UnreadableError, members_of
from tweetlake.formats.shaped_posts import ColumnRules, Shaped, ShapedPosts
from tweetlake.model.post import WITH_NOTE, Post

# The first format that claims a record decodes it. A table's row is tried between these two lists.
DISTINCTIVE: list[JsonFormat] = [gap_notices, gnip, snscrape, x_graphql, wrapped_tweets, mastodon, bluesky]
TWITTER: list[JsonFormat] = [compliance_results, twitter_notices, twitter_v2, twitter_v1]
ALL = (*DISTINCTIVE, *TWITTER)


def decode_alone(record: bytes, formats: Sequence[JsonFormat]) -> Batch:
    """Decodes one record into a new batch, which stays empty if none of the formats can read it."""
    batch = Batch()
    try:
        members = members_of(record)
        if claimant := next((found for found in formats if found.claims(members)), None):
            claimant.decode(record, members, batch)
    except (NotAPostError, UnreadableError):
        return Batch()
    return batch


def stored_posts(
    records: Iterable[tuple[bytes, bytes | None]], formats: Sequence[JsonFormat] = ALL
) -> list[tuple[Post, int] | None]:
    """The post in each stored JSON record and its context, with its rank, or None unless there is exactly one."""
    found: list[tuple[Post, int] | None] = []
    waiting: dict[ColumnRules, list[tuple[int, Shaped, int]]] = {}
    for raw, context in records:
        if context:
            batch = decode_alone(b'{"data":%b,"includes":%b}' % (raw, context), [twitter_v2])
        else:
            batch = decode_alone(raw, formats)
        for rules, shaped in batch.shaped.items() if len(batch.ranks) == 1 else ():
            waiting.setdefault(rules, []).append((len(found), shaped.decoded[0], batch.ranks[0]))
        found.append((batch.posts[0], batch.ranks[0]) if len(batch.posts) == len(batch.ranks) == 1 else None)
    for rules, listed in waiting.items():
        (together := ShapedPosts(rules)).decoded = [shaped for _, shaped, _ in listed]
        posts = together.table(np.arange(len(listed)))
        rows = zip(*posts.to_pydict().values(), strict=True)
        for (place, _, rank), row, has_note in zip(listed, rows, together.with_notes(posts).tolist(), strict=True):
            found[place] = Post(*row), rank | WITH_NOTE * has_note
    return found
