"""The rules on columns that several formats have in common."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tweetlake.formats.extraction.values import Values
from tweetlake.formats.json_values import id_text
from tweetlake.formats.shaped_posts import joined
from tweetlake.formats.tweet_text import (
    set_first_id,
)
from tweetlake.model.post import Post
from tweetlake.runtime.arrays import Mask, offsets_of, to_arrow, to_ints, to_mask, with_column, with_mapped
from tweetlake.text.entities import retweeted_author

ENTITIES = ["hashtags", "cashtags", "mentions", "mention_ids", "urls"]


def ids(values: Values) -> pa.Array:
    texts = values.texts()
    if texts.null_count == len(texts) or not (is_number := pc.ascii_is_decimal(texts)).false_count:
        return texts
    return with_mapped(texts, to_mask(pc.invert(is_number)), id_text)


def as_retweets(posts: pa.Table, rows: Mask, own_texts: Values) -> pa.Table:
    """Turns the posts in these rows, which hold their originals' text and entities, into the retweets of them."""
    if not rows.any():
        return posts
    authors = posts["retweet_of_author"]
    if (is_unnamed := rows & (to_ints(pc.binary_length(authors), 0) == 0)).any():
        in_text = with_mapped(own_texts.texts().fill_null(""), is_unnamed, retweeted_author)
        posts = with_column(posts, "retweet_of_author", authors := pc.if_else(is_unnamed, in_text, authors))
    named = rows & to_mask(authors.is_valid())
    prefixes = pc.if_else(rows, joined("RT @", authors, ": ").fill_null("RT: "), None)
    posts = with_column(
        posts, "text", pc.binary_join_element_wise(prefixes, posts["text"], "", null_handling="replace")
    )
    for name, first in (("mentions", authors), ("mention_ids", posts["retweet_of_author_id"])):
        posts = with_column(posts, name, _prepended(first, posts[name], named))
    return posts


def _prepended(firsts: pa.ChunkedArray, lists: pa.ChunkedArray, rows: Mask) -> pa.Array:
    """The lists, with one more item at the start in these rows."""
    items = pc.list_flatten(lists)
    offsets = offsets_of(to_ints(pc.list_value_length(lists)))
    order = np.insert(np.arange(len(items)), offsets[:-1][rows], len(items) + np.flatnonzero(rows))
    joined = pa.concat_arrays([*items.chunks, *firsts.chunks]).take(to_arrow(order))
    return pa.ListArray.from_arrays(to_arrow((offsets + offsets_of(rows)).astype(np.int32)), joined, lists.type)


def mark_edited(post: Post) -> None:
    set_first_id(post, post.first_id)
