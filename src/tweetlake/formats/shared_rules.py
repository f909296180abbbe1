"""The rules on columns that several formats have in common."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tweetlake.formats.extraction.values import Values
from tweetlake.formats.json_values import id_text
from tweetlake.formats.shaped_posts import Columns, amended, joined
from tweetlake.formats.tweet_text import VISIBILITY_IF_PROTECTED, client_name, is_point, set_first_id, unescape
from tweetlake.model.post import Post
from tweetlake.runtime.arrays import Mask, offsets_of, to_arrow, to_ints, to_mask, with_column, with_mapped
from tweetlake.text.entities import retweeted_author

ENTITIES = ["hashtags", "cashtags", "mentions", "mention_ids", "urls"]


def ids(values: Values) -> pa.Array:
    texts = values.texts()
    if texts.null_count == len(texts) or not (is_number := pc.ascii_is_decimal(texts)).false_count:
        return texts
    return with_mapped(texts, to_mask(pc.invert(is_number)), id_text)


def tweet_texts(values: Values) -> pa.Array:
    texts = values.texts().fill_null("")
    return with_mapped(texts, to_mask(pc.match_substring(texts, "&")), unescape)


def clients(sources: Values) -> pa.Array:
    encoded = sources.texts().dictionary_encode()
    return pa.array(map(client_name, encoded.dictionary.to_pylist()), pa.string()).take(encoded.indices)


def visibilities(is_protected: pa.Array) -> pa.Array:
    return pc.if_else(is_protected, VISIBILITY_IF_PROTECTED[True], VISIBILITY_IF_PROTECTED[False])


def points(lat: Values, lon: Values) -> Columns:
    degrees = {"lat": lat.reals(), "lon": lon.reals()}
    is_unknown = ~is_point(**degrees)
    return {name: pa.array(values, mask=is_unknown) for name, values in degrees.items()}


def with_edits(posts: pa.Table) -> pa.Table:
    """Marks the posts whose `first_id` names an earlier version as edited, and empties it in the others."""
    is_edited = to_mask(pc.not_equal(posts["first_id"], posts["id"].fill_null("")))
    is_edited &= to_mask(posts["retweet_of_id"].is_null())
    posts = with_column(posts, "first_id", pc.if_else(is_edited, posts["first_id"], None))
    return amended(posts, is_edited, ["id", "first_id", "created_at", "edited_at"], _mark_edited)


def with_retweeted_authors(posts: pa.Table, rows: Mask, retweet_texts: Values) -> pa.Table:
    """Takes the original's author from `RT @name:`, in those of the rows that name none."""
    authors = posts["retweet_of_author"]
    if not (is_unnamed := rows & (to_ints(pc.binary_length(authors), 0) == 0)).any():
        return posts
    in_text = with_mapped(retweet_texts.texts().fill_null(""), is_unnamed, retweeted_author)
    return with_column(posts, "retweet_of_author", pc.if_else(is_unnamed, in_text, authors))


def as_retweets(posts: pa.Table, rows: Mask) -> pa.Table:
    """Turns the posts in these rows, which hold their originals' text and entities, into the retweets of them."""
    if not rows.any():
        return posts
    authors = posts["retweet_of_author"]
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
    ordered = pa.concat_arrays([*items.chunks, *firsts.chunks]).take(to_arrow(order))
    return pa.ListArray.from_arrays(to_arrow((offsets + offsets_of(rows)).astype(np.int32)), ordered, lists.type)


def _mark_edited(post: Post) -> None:
    set_first_id(post, post.first_id)
