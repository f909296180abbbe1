"""Gnip's Activity Streams, as PowerTrack delivered them."""

from typing import Any

from tweetlake.formats import twitter_v1
from tweetlake.formats.batch import Batch
from tweetlake.formats.json_values import Members, dig, list_at, parse, text_at
from tweetlake.formats.twitter_notices import add_scrub, event_time
from tweetlake.model.notices import ACCOUNT, DELETE, SCRUB_GEO, STATUS_WITHHELD, USER_DELETE

NAME = "gnip"


def claims(members: Members) -> bool:
    return "verb" in members or members.keys() == {"info"}


def decode(record: bytes, members: Members, batch: Batch) -> None:
    activity = parse(record)
    verb = text_at(activity, "verb") or "info"
    if verb in ("post", "share"):
        twitter_v1.add_values(_as_v1(activity), record, NAME, batch)
    else:
        _add_notice(verb, activity, record, batch)


def _add_notice(verb: str, activity: Any, record: bytes, batch: Batch) -> None:
    at, name = event_time(activity), text_at(activity, "object", "id") or ""
    actor, named = _after_last(text_at(activity, "actor", "id")), _after_last(name) or None
    names_account = name.startswith("id:") or text_at(activity, "object", "objectType") == "person"
    if verb == SCRUB_GEO and (actor or names_account):
        last = _after_last(text_at(activity, "target", "up_to_id") or text_at(activity, "target", "id"))
        add_scrub(actor or named, last or (None if names_account else named), record, NAME, at, batch)
    elif verb.startswith("user_") or (verb == DELETE and names_account):
        account = named or actor
        batch.notice(USER_DELETE if verb == DELETE else verb, account and ACCOUNT + account, record, NAME, at)
    else:
        # The id of a deleted like ends in the id of the tweet that was liked.
        is_of_tweet = verb in (DELETE, STATUS_WITHHELD, SCRUB_GEO) and "favorite" not in name
        batch.notice(verb, named if is_of_tweet else None, record, NAME, at)


def _after_last(name: str | None, separator: str = ":") -> str | None:
    return name and name.rpartition(separator)[2]


def _as_v1(activity: Any, is_outer: bool = True) -> dict[str, Any]:
    actor, long = dig(activity, "actor"), dig(activity, "long_object")
    unwound = {text_at(link, "url"): text_at(link, "expanded_url") for link in list_at(activity, "gnip", "urls")}
    for link in [*list_at(activity, "twitter_entities", "urls"), *list_at(long, "twitter_entities", "urls")]:
        if target := unwound.get(text_at(link, "url") or ""):
            link["unwound"] = {"url": target}
    # The address of the tweet that it replies to is http://twitter.com/NAME/statuses/ID.
    answered = (text_at(activity, "inReplyTo", "link") or "").split("/")
    quoted = dig(activity, "twitter_quoted_status") if is_outer else None
    is_share = is_outer and text_at(activity, "verb") == "share"
    return _body(activity) | {
        "id_str": _after_last(text_at(activity, "id")),
        "created_at": dig(activity, "postedTime"),
        "lang": dig(activity, "twitter_lang") or dig(activity, "gnip", "language", "value"),
        "source": dig(activity, "generator", "displayName"),
        "extended_tweet": long and _body(long),
        "user": {
            "id_str": _after_last(text_at(actor, "id")),
            "screen_name": dig(actor, "preferredUsername"),
            "name": dig(actor, "displayName"),
            "description": dig(actor, "summary"),
            "location": dig(actor, "location", "displayName"),
            "created_at": dig(actor, "postedTime"),
            "verified": dig(actor, "verified"),
            "protected": dig(actor, "protected"),
            "withheld_in_countries": dig(actor, "withheldInCountries"),
            "favourites_count": dig(actor, "favoritesCount"),
            **{f"{name}_count": dig(actor, f"{name}Count") for name in ("followers", "friends", "statuses", "listed")},
        },
        "withheld_in_countries": dig(activity, "withheldInCountries") or dig(activity, "twitter_withheld_in_countries"),
        "edit_history": dig(activity, "edit_history"),
        "favorite_count": dig(activity, "favoritesCount"),
        "retweet_count": dig(activity, "retweetCount"),
        "in_reply_to_status_id_str": answered[-1] if len(answered) > 3 else None,
        "in_reply_to_screen_name": answered[-3] if len(answered) > 3 else None,
        "retweeted_status": _as_v1(dig(activity, "object"), False) if is_share else None,
        "quoted_status": quoted and _as_v1(quoted, False),
        "geo": dig(activity, "geo"),
        "place": {"full_name": dig(activity, "location", "displayName")},
    }


def _body(activity: Any) -> dict[str, Any]:
    return {
        "text": dig(activity, "body"),
        "entities": dig(activity, "twitter_entities"),
        "extended_entities": dig(activity, "twitter_extended_entities"),
    }
