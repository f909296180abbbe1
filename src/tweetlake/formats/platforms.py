"""The formats of platforms' JSON records, and reading one stored record by them."""

from collections.abc import Sequence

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
from tweetlake.model.post import Post

# The first format that claims a record decodes it. A table's row is tried between these two lists.
DISTINCTIVE: list[JsonFormat] = [gap_notices, gnip, snscrape, x_graphql, wrapped_tweets, mastodon, bluesky]
TWITTER: list[JsonFormat] = [compliance_results, twitter_notices, twitter_v2, twitter_v1]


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


def stored_post(
    raw: bytes, context: bytes | None, formats: Sequence[JsonFormat] = (*DISTINCTIVE, *TWITTER)
) -> tuple[Post, int] | None:
    """The post in a stored JSON record, with its rank, or None unless there is exactly one."""
    if context:
        batch = decode_alone(b'{"data":%b,"includes":%b}' % (raw, context), [twitter_v2])
    else:
        batch = decode_alone(raw, formats)
    return (batch.posts[0], batch.ranks[0]) if len(batch.posts) == 1 else None
