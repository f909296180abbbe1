"""From the fields of v1.1 tweets to the columns of posts."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tweetlake.formats.extraction.values import Values
from tweetlake.formats.post_columns import posts_with
from tweetlake.formats.shaped_posts import Columns, amended
from tweetlake.formats.shared_rules import (
    ENTITIES,
    as_retweets,
    clients,
    ids,
    points,
    tweet_texts,
    visibilities,
    with_edits,
    with_retweeted_authors,
)
from tweetlake.formats.tweet_text import (
    add_entities_from_text,
    detect_retweet_by_text,
)
from tweetlake.model.post import Post
from tweetlake.runtime.arrays import Mask, to_mask
from tweetlake.text.entities import find_entities

_USER_TEXTS = {
    "author": "screen_name",
    **{f"author_{name}": name for name in ("name", "description", "location", "created_at")},
}
_USER_COUNTS = ("followers", "friends", "statuses", "favourites", "listed")
_COUNTS = {"likes": "favorite_count", "retweets": "retweet_count", "replies": "reply_count", "quotes": "quote_count"}


def posts_of(tweets: Values) -> pa.Table:
    original = tweets["retweeted_status"]
    has_original_text = _has_text(original)
    # A retweet's own text is cut, so its original's is taken.
    worded = original.where(has_original_text, tweets)
    longer = worded["note_tweet"] | worded["extended_tweet"]
    is_longer = _text(longer).filled
    body = longer.where(is_longer, worded)
    columns = _about_tweet(tweets) | _about_user(tweets) | _references(tweets) | _position(tweets)
    columns |= _entities(body, worded["extended_entities"])
    columns["text"] = text = tweet_texts(_text(body))
    looks_cut = body["truncated"].filled | to_mask(pc.and_(pc.starts_with(text, "RT @"), pc.ends_with(text, "…")))
    is_cut = ~is_longer & ~body["full_text"].filled & looks_cut
    columns["truncated"] = pa.array(is_cut | (original.present & ~has_original_text))

    lacks_entities = ~body["entities"].present
    posts = amended(posts_with(columns), lacks_entities, ["text", *ENTITIES], add_entities_from_text)
    # Records from before 2013 list no cashtags.
    if (lacks_cashtags := ~lacks_entities & ~body["entities"]["symbols"].present).any():
        lacks_cashtags &= to_mask(pc.match_substring(text, "$"))
        posts = amended(posts, lacks_cashtags, ["text", "cashtags"], _add_cashtags)
    posts = with_retweeted_authors(posts, has_original_text, _text(tweets))
    posts = with_edits(as_retweets(posts, has_original_text))
    # Personal archives have entities, but neither a user nor the retweeted tweet.
    if (is_unsure := ~original.present & (lacks_entities | ~tweets["user"].present)).any():
        is_unsure &= to_mask(pc.starts_with(text, "RT @"))
        posts = amended(posts, is_unsure, ["text", "retweet_of_author", "truncated"], detect_retweet_by_text)
    return posts


def _id(objects: Values, name: str = "id") -> Values:
    return objects[f"{name}_str"] | objects[name]


def _reference(values: Values) -> pa.Array:
    """Ids, where 0 means none."""
    found = ids(values)
    return found if found.null_count == len(found) else pc.if_else(pc.equal(found, "0"), None, found)


def _text(bodies: Values) -> Values:
    return bodies["full_text"] | bodies["text"]


def _has_text(tweets: Values) -> Mask:
    return _text(tweets).present | (tweets["extended_tweet"] | tweets["note_tweet"]).present


def _about_tweet(tweets: Values) -> Columns:
    withheld = (tweets["withheld_in_countries"], tweets["withheld_copyright"], tweets["user"]["withheld_in_countries"])
    edits = (tweets["edit_history"] | tweets["ext_edit_control"]).where(~tweets["retweeted_status"].present)
    first, inner_first = (
        versions["initial_tweet_id"] | versions["edit_tweet_ids"].item(0)
        for versions in (edits, edits["edit"] | edits["initial"] | edits["edit_control_initial"])
    )
    return {name: tweets[field].counts() for name, field in _COUNTS.items()} | {
        "id": ids(_id(tweets)),
        "created_at": tweets["created_at"].texts(),
        "lang": tweets["lang"].texts(),
        "client": clients(tweets["source"]),
        "promoted": pc.if_else(tweets["promoted_content"].present, True, tweets["promoted"].flags()),
        "withheld": pa.array(np.any([values.filled for values in withheld], axis=0)),
        "first_id": _reference(first | inner_first),
    }


def _about_user(tweets: Values) -> Columns:
    user = tweets["user"]
    original_is_protected = tweets["retweeted_status"]["user"]["protected"]
    protected = original_is_protected.where(original_is_protected.filled, user["protected"])
    return {
        "author_id": ids(_id(user)),
        "verified": user["verified"].flags(),
        "visibility": visibilities(protected.flags()),
        **{name: user[field].texts() for name, field in _USER_TEXTS.items()},
        **{name: user[f"{name}_count"].counts() for name in _USER_COUNTS},
    }


def _references(tweets: Values) -> Columns:
    original = tweets["retweeted_status"]
    # What a retweet seems to quote is quoted by its original.
    quoting = tweets.where(~original.present)
    quoted, addressee = quoting["quoted_status"], tweets["in_reply_to_screen_name"]
    quoted_id = quoting["quoted_status_id_str"] | quoted["id_str"] | quoting["quoted_status_id"] | quoted["id"]
    return {
        "conversation_id": _reference(_id(tweets, "conversation_id")),
        "reply_to_id": _reference(_id(tweets, "in_reply_to_status_id")),
        "reply_to_author_id": _reference(_id(tweets, "in_reply_to_user_id")),
        "reply_to_author": addressee.where(addressee.filled).texts(),
        "quote_of_id": _reference(quoted_id),
        "quote_of_author_id": ids(_id(quoted["user"])),
        "quote_of_author": quoted["user"]["screen_name"].texts(),
        "retweet_of_id": ids(_id(original)),
        "retweet_of_author_id": ids(_id(original["user"])),
        "retweet_of_author": original["user"]["screen_name"].texts(),
        "retweet_of_retweets": original["retweet_count"].counts(),
        "retweet_of_likes": original["favorite_count"].counts(),
    }


def _position(tweets: Values) -> Columns:
    lon_lat, lat_lon = (tweets[name]["coordinates"] for name in ("coordinates", "geo"))
    lon_lat, lat_lon = (pairs.where(pairs.lengths() == 2) for pairs in (lon_lat, lat_lon))
    lat, lon = (lon_lat.item(1 - place) | lat_lon.item(place) for place in (0, 1))
    return points(lat, lon) | {"place": tweets["place"]["full_name"].texts()}


def _entities(bodies: Values, outer_media: Values) -> Columns:
    entities = bodies["entities"]
    media = (bodies["extended_entities"] | outer_media | entities)["media"].items()
    tags, symbols, accounts, links = (
        entities[name].items() for name in ("hashtags", "symbols", "user_mentions", "urls")
    )
    handles = accounts.values["screen_name"]
    return {
        "hashtags": tags.texts(tags.values["text"]),
        "cashtags": symbols.texts(symbols.values["text"]),
        "mentions": accounts.texts(handles),
        "mention_ids": accounts.lists(ids(_id(accounts.values)), handles.filled),
        "urls": links.texts(links.values["unwound"]["url"] | links.values["expanded_url"] | links.values["url"]),
        "media": media.texts(media.values["media_url_https"] | media.values["media_url"]),
    }


def _add_cashtags(post: Post) -> None:
    post.cashtags = find_entities(post.text).cashtags
