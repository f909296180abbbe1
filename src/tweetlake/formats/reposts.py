"""Reposts that come with the whole of their original, as on Bluesky and Mastodon."""

import pyarrow as pa
import pyarrow.compute as pc

from tweetlake.formats.shared_rules import as_retweets
from tweetlake.model.post import PRIVATE_VISIBILITIES
from tweetlake.runtime.arrays import Mask, with_rows

_WORDING = ("text", "lang", "hashtags", "cashtags", "mentions", "mention_ids", "urls", "media")
_ABOUT_ORIGINAL = ("id", "author_id", "author", "retweets", "likes")


def as_reposts(posts: pa.Table, rows: Mask, originals: pa.Table) -> pa.Table:
    """Makes the posts in these rows reposts of the originals, of which there is one for each."""
    patch = {name: originals[name] for name in _WORDING}
    patch |= {f"retweet_of_{name}": originals[name] for name in _ABOUT_ORIGINAL}
    own, private = posts["visibility"].filter(rows), pa.array(PRIVATE_VISIBILITIES)
    would_show = pc.and_not(pc.is_in(originals["visibility"], private), pc.is_in(own, private))
    patch["visibility"] = pc.if_else(would_show, "protected", own)
    return as_retweets(with_rows(posts, rows, pa.table(patch)), rows)
