"""Tweets of Twitter's API v1 and v1.1, REST and stream."""

from typing import Any

import msgspec

from tweetlake.formats.batch import Batch
from tweetlake.formats.extraction.values import Values
from tweetlake.formats.identity import is_global_id
from tweetlake.formats.json_values import Members, NotAPostError, decode_as, id_text, starts_with
from tweetlake.formats.shaped_posts import ColumnRules, Shaped
from tweetlake.formats.shared_rules import ids
from tweetlake.formats.twitter_v1_rules import posts_of
from tweetlake.formats.twitter_v1_shape import Tweet
from tweetlake.model.post import FROM_API, WITH_NOTE, Post
from tweetlake.runtime.arrays import Ints, Mask, to_mask

NAME = "twitter-v1"
RULES = ColumnRules(Tweet, posts_of)


def claims(members: Members) -> bool:
    return any(
        name in members for name in ("text", "full_text", "retweeted_status", "extended_tweet", "search_metadata")
    )


def decode(record: bytes, members: Members, batch: Batch) -> None:
    if "statuses" in members and "search_metadata" in members:
        if not (statuses := decode_as(list[msgspec.Raw], members["statuses"])):
            batch.notice("empty", None, record, NAME)
        else:
            batch.remark("search_metadata", b'{"search_metadata":%b}' % bytes(members["search_metadata"]))
        for status in statuses:
            try:
                add_tweet(bytes(status), bytes(status), NAME, batch)
            except NotAPostError as error:
                batch.reject(str(error), bytes(status), foreign=True)
    else:
        # Anybody's JSON may have an `id` and a `text`.
        is_bare = "id_str" not in members and not (starts_with(members.get("user"), b"{") or "entities" in members)
        tweet_id = add_tweet(record, record, NAME, batch, is_bare)
        if not tweet_id and bytes(members.get("id", b"null")).strip(b'"')[:1].isdigit():
            example = bytes(members["id"])[:40].decode(errors="replace")
            batch.note("has ids that a script has rounded", f"such as {example}. No posts are merged on them")


def may_be_in(data: bytes) -> bool:
    return b'"id_str"' in data


def read_clear_tweets(data: bytes, starts: Ints, stops: Ints, batch: Batch) -> Values:
    """The fast path: takes the records that are clearly valid tweets, as most are. The others come back as null."""
    return batch.posts_by(RULES).read(data, starts, stops, _is_clear)


def _is_clear(tweets: Values) -> Mask:
    has_text = (tweets["text"] | tweets["full_text"]).filled
    # A note changes the post's rank.
    has_note = (tweets["note_tweet"] | tweets["retweeted_status"]["note_tweet"]).present
    return to_mask(ids(tweets["id_str"]).is_valid()) & tweets["user"]["screen_name"].filled & has_text & ~has_note


def add_tweet(tweet_json: bytes, record: bytes, format_name: str, batch: Batch, is_bare: bool = False) -> str | None:
    """Adds a tweet whose source record is `record`. Returns its id, unless that has to be made up."""
    tweet = decode_as(Tweet, tweet_json)
    has_text = tweet.text is not None or tweet.full_text is not None or tweet.extended_tweet or tweet.note_tweet
    if not (tweet.id_str or has_text or tweet.retweeted_status):
        raise NotAPostError("not a post: it has no text")
    tweet.id_str = tweet_id = id_text(tweet.id_str or tweet.id)
    tweet.id = None
    is_local = is_bare and not is_global_id(Post(tweet_id, created_at=tweet.created_at))
    note = (tweet.retweeted_status or tweet).note_tweet
    rank = FROM_API + WITH_NOTE if note and (note.text or note.full_text) else FROM_API
    batch.add_shaped(RULES, Shaped(tweet, record, is_local), format_name, rank, tweet.created_at, tweet_id is None)
    return tweet_id


def add_values(fields: dict[str, Any], record: bytes, format_name: str, batch: Batch) -> None:
    """Adds `fields` in the shape of a v1 tweet, for formats that hold the same facts by other names."""
    add_tweet(msgspec.json.encode(fields), record, format_name, batch)
