"""Tweets of Twitter's API v2: pages and stream messages with `includes`, bare tweets, and twarc's flattened ones."""

import re

import msgspec

from tweetlake.formats.batch import Batch
from tweetlake.formats.extraction.tape import Tape
from tweetlake.formats.extraction.values import Values
from tweetlake.formats.identity import is_global_id
from tweetlake.formats.json_values import (
    Members,
    NotAPostError,
    UnreadableError,
    decode_as,
    id_text,
    parse,
    readable_part,
    starts_with,
)
from tweetlake.formats.shaped_posts import ColumnRules, Shaped
from tweetlake.formats.shared_rules import ids
from tweetlake.formats.twitter_v2_pages import Page
from tweetlake.formats.twitter_v2_rules import context_bytes, has_note, posts_of
from tweetlake.formats.twitter_v2_shape import Outline, Tweet
from tweetlake.model.post import FROM_API, Post
from tweetlake.runtime.arrays import Ints, Mask, to_mask

NAME = "twitter-v2"
RULES = ColumnRules(Tweet, posts_of, has_note=has_note, read_later=readable_part)
# Each post keeps a copy of what it refers to. Real pages stay a hundred times below this.
_MAX_CONTEXT_BYTES = 256 << 20
_PAGE = re.compile(rb'[\s,\[]*\{\s*"data":\s*\[')
_ONLY_IN_V2 = {
    *("author_id", "public_metrics", "referenced_tweets", "referenced_posts", "conversation_id", "reply_settings"),
    *("edit_history_tweet_ids", "edit_history_post_ids", "note_post", "attachments", "__twarc"),
}


def claims(members: Members) -> bool:
    if "data" in members:
        return "text" not in members
    if "id_str" in members or "user" in members or not ("text" in members or "referenced_tweets" in members):
        return False
    return not _ONLY_IN_V2.isdisjoint(members) or starts_with(members.get("id"), b'"')


def decode(record: bytes, members: Members, batch: Batch) -> None:
    if "data" not in members:
        tweet = decode_as(Outline, record)
        # Anybody's JSON may have an `id` and a `text`.
        is_bare = _ONLY_IN_V2.isdisjoint(members) and "entities" not in members
        is_local = is_bare and not is_global_id(Post(id_text(tweet.id), created_at=tweet.created_at))
        _add(tweet, Shaped(None, record, is_local), batch)
        return
    data = members["data"]
    items = decode_as(list[msgspec.Raw], data) if starts_with(data, b"[") else [data]
    if not items:
        batch.notice("empty", None, record, NAME)
        return
    tweets = [decode_as(Outline, item) for item in items]
    if not any(map(_is_tweet, tweets)):
        raise NotAPostError("not a post: an API response that holds no tweets")
    page = Page(members)
    posts = [(tweet, bytes(item)) for tweet, item in zip(tweets, items, strict=True) if _is_tweet(tweet)]
    # No context is larger than its page and what is said about that.
    if len(posts) * (len(record) + len(page.about)) > _MAX_CONTEXT_BYTES:
        roots, _ = (tape := Tape(Tweet, batch.is_compiled)).read_whole([item for _, item in posts], readable_part)
        if context_bytes(Values(tape, roots), page) > _MAX_CONTEXT_BYTES:
            raise UnreadableError(f"the page's posts refer to more than the limit of {_MAX_CONTEXT_BYTES >> 20} MiB")
    for tweet, raw in posts:
        _add(tweet, Shaped(None, raw, False, page), batch)
    if "errors" in members and (errors := parse(bytes(members["errors"]))):
        batch.remark("errors", msgspec.json.encode({"errors": errors}))
    for tweet, item in zip(tweets, items, strict=True):
        if not _is_tweet(tweet):
            batch.reject("not a post: it has no text", bytes(item), foreign=True)


def starts_as_page(data: bytes) -> bool:
    """A page is too long to decode just for a guess. A stream's messages, with one tweet each, do not count."""
    return bool(_PAGE.match(data))


def may_be_in(data: bytes) -> bool:
    """Whether the data seems to hold tweets that are in no page."""
    return b'"author_id"' in data and b'"data":' not in data


def read_clear_tweets(data: bytes, starts: Ints, stops: Ints, batch: Batch) -> Values:
    """The fast path: takes the records that are clearly bare or flattened tweets. The others come back as null."""
    return batch.posts_by(RULES).read(data, starts, stops, _is_clear)


def _is_clear(tweets: Values) -> Mask:
    is_other = (tweets["data"] | tweets["user"]).present | tweets["id_str"].present
    is_whole = tweets["text"].present & tweets["author_id"].present & tweets["public_metrics"].present
    return to_mask(ids(tweets["id"]).is_valid()) & is_whole & ~is_other


def _add(tweet: Outline, shaped: Shaped, batch: Batch) -> None:
    batch.add_shaped(RULES, shaped, NAME, FROM_API, tweet.created_at, id_text(tweet.id) is None)


def _is_tweet(tweet: Outline) -> bool:
    return bool(tweet.text is not None or tweet.referenced_tweets or tweet.referenced_posts or tweet.conversation_id)
