"""Tweets as X's web site gets them from its GraphQL API: alone, in whole responses, and as Zeeschuimer keeps them."""

from collections.abc import Iterator
from typing import Any

import msgspec

from tweetlake.formats import twitter_v1
from tweetlake.formats.batch import Batch
from tweetlake.formats.json_values import Members, NotAPostError, dict_at, dig, objects_in, parse, starts_with

NAME = "x-graphql"


def claims(members: Members) -> bool:
    if "source_platform" in members or ("rest_id" in members and "legacy" in members):
        return True
    if "__typename" in members and "tweet" in members:
        return True
    data = members.get("data")
    return starts_with(data, b"{") and "includes" not in members and b'"rest_id"' in bytes(data or b"")


def decode(record: bytes, members: Members, batch: Batch) -> None:
    value = parse(record)
    if "source_platform" in members:
        tweet = dict_at(value, "data")
        # Zeeschuimer's first versions kept tweets in the shape of API v1.1.
        fields = tweet if "full_text" in tweet else _as_v1(tweet)
        if not fields.get("id_str"):
            raise NotAPostError("not a post: an item of another platform")
        twitter_v1.add_values(fields, record, "zeeschuimer", batch)
        return
    tweets = list(_tweets_in(value))
    if not tweets:
        raise NotAPostError("not a post: a response that holds no tweets")
    for tweet in tweets:
        twitter_v1.add_values(_as_v1(tweet), record if tweet is value else msgspec.json.encode(tweet), NAME, batch)
    if "data" in members and (errors := dig(value, "errors")):
        batch.remark("errors", msgspec.json.encode({"errors": errors}))


def _tweets_in(response: Any) -> Iterator[Any]:
    """Yields the outermost tweets of a response, in order. Those inside them are context."""
    for value in objects_in(response, lambda value: [] if _is_tweet(value) else list(value.values())):
        if _is_tweet(value):
            yield value
        elif "promotedMetadata" in value and (advert := dict_at(value, "tweet_results", "result")):
            # Only the timeline says so, and it is not stored. Zeeschuimer marks the tweet in the same way.
            advert["promoted"] = True


def _is_tweet(value: dict[str, Any]) -> bool:
    return "full_text" in dict_at(_unwrapped(value), "legacy")


def _unwrapped(tweet: Any) -> Any:
    """Takes a tweet out of the object that wraps it when it has a warning."""
    return dig(tweet, "tweet") or tweet


def _as_v1(tweet: Any, is_outer: bool = True) -> dict[str, Any]:
    promoted, tweet = dig(tweet, "promoted"), _unwrapped(tweet)
    legacy, user = dict_at(tweet, "legacy"), dict_at(tweet, "core", "user_results", "result")
    note = dig(tweet, "note_tweet", "note_tweet_results", "result")
    retweeted = dig(legacy, "retweeted_status_result", "result") if is_outer else None
    quoted = dig(tweet, "quoted_status_result", "result") if is_outer else None
    # Fields have moved out of the user's `legacy` over the years.
    moved = {
        "id_str": dig(user, "rest_id") or legacy.get("user_id_str"),
        "location": dig(user, "location", "location"),
        "description": dig(user, "profile_bio", "description"),
        "followers_count": dig(user, "relationship_counts", "followers"),
        "friends_count": dig(user, "relationship_counts", "following"),
        "statuses_count": dig(user, "tweet_counts", "tweets"),
        "favourites_count": dig(user, "action_counts", "favorites_count"),
        "protected": dig(user, "privacy", "protected"),
        "verified": dig(user, "verification", "verified"),
    }
    return legacy | {
        "id_str": dig(tweet, "rest_id") or legacy.get("id_str"),
        "source": dig(tweet, "source") or legacy.get("source"),
        "user": moved | dict_at(user, "legacy") | dict_at(user, "core"),
        "promoted": dig(tweet, "promoted") if promoted is None else promoted,
        "edit_history": dig(tweet, "edit_control"),
        "note_tweet": note and {"text": dig(note, "text"), "entities": dig(note, "entity_set")},
        "retweeted_status": retweeted and _as_v1(retweeted, False),
        "quoted_status": quoted and _as_v1(quoted, False),
    }
