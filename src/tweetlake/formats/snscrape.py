"""Tweets as `snscrape --jsonl` writes them."""

from typing import Any

from tweetlake.formats import twitter_v1
from tweetlake.formats.batch import Batch
from tweetlake.formats.json_values import Members, dig, list_at, parse, text_at
from tweetlake.text.entities import find_entities

NAME = "snscrape"


def claims(members: Members) -> bool:
    return "date" in members and ("renderedContent" in members or "rawContent" in members or "tcooutlinks" in members)


def decode(record: bytes, members: Members, batch: Batch) -> None:
    twitter_v1.add_values(_as_v1(parse(record)), record, NAME, batch)


def _as_v1(tweet: Any, is_outer: bool = True) -> dict[str, Any]:
    text = text_at(tweet, "rawContent") or text_at(tweet, "content") or ""
    inner = {name: dig(tweet, f"{name}Tweet") if is_outer else None for name in ("retweeted", "quoted")}
    # Early versions list no tags.
    found = find_entities("" if dig(tweet, "_type") else text)
    links = [dig(link, "url") for link in list_at(tweet, "links")] or list_at(tweet, "outlinks")
    return {
        "id": dig(tweet, "id"),
        "full_text": text,
        "created_at": dig(tweet, "date"),
        "lang": dig(tweet, "lang"),
        "source": dig(tweet, "sourceLabel") or dig(tweet, "source"),
        "user": _user(dig(tweet, "user") or {"username": dig(tweet, "username")}),
        "favorite_count": dig(tweet, "likeCount"),
        **{f"{name}_count": dig(tweet, f"{name}Count") for name in ("retweet", "reply", "quote")},
        "edit_history": {"edit_tweet_ids": dig(tweet, "editState", "editTweetIds")},
        "conversation_id": dig(tweet, "conversationId"),
        "in_reply_to_status_id": dig(tweet, "inReplyToTweetId"),
        "in_reply_to_user_id": dig(tweet, "inReplyToUser", "id"),
        "in_reply_to_screen_name": dig(tweet, "inReplyToUser", "username"),
        **{f"{name}_status": other and _as_v1(other, False) for name, other in inner.items()},
        "geo": {"coordinates": [dig(tweet, "coordinates", "latitude"), dig(tweet, "coordinates", "longitude")]}
        if dig(tweet, "coordinates")
        else None,
        "place": {"full_name": dig(tweet, "place", "fullName")},
        "entities": {
            "hashtags": [{"text": tag} for tag in list_at(tweet, "hashtags") or found.hashtags],
            "symbols": [{"text": tag} for tag in list_at(tweet, "cashtags") or found.cashtags],
            "user_mentions": [_user(user) for user in list_at(tweet, "mentionedUsers")],
            "urls": [{"expanded_url": link} for link in links],
            "media": [
                {"media_url": dig(item, "fullUrl") or dig(item, "thumbnailUrl")} for item in list_at(tweet, "media")
            ],
        },
    }


def _user(user: Any) -> dict[str, Any]:
    counts = ("followers", "friends", "statuses", "favourites", "listed")
    return {
        "id": dig(user, "id"),
        "screen_name": dig(user, "username"),
        "name": dig(user, "displayname"),
        "description": dig(user, "rawDescription") or dig(user, "description"),
        "location": dig(user, "location"),
        "created_at": dig(user, "created"),
        "verified": dig(user, "verified"),
        "protected": dig(user, "protected"),
        **{f"{name}_count": dig(user, f"{name}Count") for name in counts},
    }
