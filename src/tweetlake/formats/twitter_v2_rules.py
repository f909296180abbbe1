"""From the fields of v2 tweets, and of what their pages include, to the columns of posts."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tweetlake.formats.extraction.values import Items, Values, lists_of
from tweetlake.formats.post_columns import posts_with
from tweetlake.formats.shaped_posts import Columns, amended, joined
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
from tweetlake.formats.twitter_v2_pages import Includes, Page
from tweetlake.model.post import Post
from tweetlake.runtime.arrays import Mask, to_ints, to_mask
from tweetlake.text.entities import retweeted_author

_NOTE = r'"note_(?:tweet|post)": ?\{'
_COUNTS = {"likes": "like_count", "replies": "reply_count", "quotes": "quote_count"}
_USER_COUNTS = {"followers": "followers", "friends": "following", "favourites": "like", "listed": "listed"}
_KINDS = {"retweet_of": ["retweeted", "reposted"], "quote_of": ["quoted"], "reply_to": ["replied_to"]}


def posts_of(tweets: Values, pages: list[Page | None]) -> pa.Table:
    includes = Includes(tweets, pages)
    columns, original, body = _columns(tweets, includes)
    posts = posts_with(columns | {"context": includes.contexts()})
    posts = amended(posts, ~body["entities"].present, ["text", *ENTITIES], add_entities_from_text)
    has_original_text = original["text"].present
    posts = as_retweets(with_retweeted_authors(posts, has_original_text, tweets["text"]), has_original_text)
    posts = amended(posts, to_mask(columns["truncated"]), ["text", "retweet_of_author"], _name_retweeted)
    is_unsure = ~original.present & ~tweets["entities"].present & to_mask(pc.starts_with(columns["text"], "RT @"))
    posts = amended(posts, is_unsure, ["text", "retweet_of_author", "truncated"], detect_retweet_by_text)
    return with_edits(posts)


def context_bytes(tweets: Values, page: Page) -> int:
    """How large the contexts of a page's posts would be."""
    includes = Includes(tweets, [page] * len(tweets))
    _columns(tweets, includes)
    return includes.context_bytes()


def has_note(posts: pa.Table) -> Mask:
    # A note is only given for a long post.
    is_long = to_ints(pc.utf8_length(posts["text"])) > 140
    is_retweet = to_mask(posts["retweet_of_id"].is_valid())
    return _holds_note(posts["raw"], is_long) | _holds_note(posts["context"], is_long & is_retweet)


def _holds_note(records: pa.ChunkedArray, rows: Mask) -> Mask:
    # A pattern that starts with a quote is slow in JSON, so a wider one goes first.
    found = rows.copy()
    for pattern in (_NOTE.removeprefix('"note'), _NOTE):
        found[found] = to_mask(pc.match_substring_regex(records.filter(found), pattern))
    return found


def _columns(tweets: Values, includes: Includes) -> tuple[Columns, Values, Values]:
    """Also gives what each post retweets, and what holds its text. A context lists objects in the order of use."""
    rows, metrics = np.arange(len(tweets)), tweets["public_metrics"]
    user = tweets["author"] | includes.get("users", rows, ids(tweets["author_id"].where(~tweets["author"].present)))
    columns = _about_user(tweets, user) | _position(tweets["geo"], includes)
    about_others, original, shows_protected = _references(tweets, includes)
    worded = original.where(original["text"].present, tweets)
    note = worded["note_tweet"] | worded["note_post"]
    body = note.where(note["text"].filled, worded)
    columns |= about_others | _entities(body["entities"], worded["attachments"], includes)
    own_ids = ids(tweets["id"])
    history = tweets["edit_history_tweet_ids"] | tweets["edit_history_post_ids"]
    versions = history.items()
    is_own = to_mask(pc.equal(ids(versions.values), own_ids.take(versions.rows)))
    includes.get("tweets", versions.rows, ids(versions.values.where(~is_own)))
    protected = pc.if_else(shows_protected, True, user["protected"].flags())
    columns |= {name: metrics[field].counts() for name, field in _COUNTS.items()} | {
        "id": own_ids,
        "created_at": tweets["created_at"].texts(),
        "text": tweet_texts(body["text"]),
        "truncated": pa.array(original.present & ~original["text"].present),
        "lang": tweets["lang"].texts(),
        "client": clients(tweets["source"]),
        "conversation_id": ids(tweets["conversation_id"]),
        "retweets": _retweets(metrics),
        "visibility": visibilities(protected),
        "first_id": ids(history.item(0)),
    }
    return columns, original, body


def _retweets(metrics: Values) -> pa.Array:
    return pc.coalesce(metrics["retweet_count"].counts(), metrics["repost_count"].counts())


def _about_user(tweets: Values, user: Values) -> Columns:
    metrics = user["public_metrics"]
    withheld = [owner["withheld"][name].filled for owner in (tweets, user) for name in ("country_codes", "copyright")]
    return {
        "author_id": ids(tweets["author_id"] | user["id"]),
        "author": user["username"].texts(),
        "verified": user["verified"].flags(),
        "withheld": pa.array(np.any(withheld, axis=0)),
        "statuses": pc.coalesce(metrics["tweet_count"].counts(), metrics["post_count"].counts()),
        **{f"author_{name}": user[name].texts() for name in ("name", "description", "location", "created_at")},
        **{name: metrics[f"{field}_count"].counts() for name, field in _USER_COUNTS.items()},
    }


def _position(geo: Values, includes: Includes) -> Columns:
    place = includes.get("places", np.arange(len(geo)), ids(geo["place_id"])) | geo
    pairs = geo["coordinates"]["coordinates"]
    lon, lat = (pairs.where(pairs.lengths() == 2).item(number) for number in (0, 1))
    return points(lat, lon) | {"place": place["full_name"].texts()}


def _references(tweets: Values, includes: Includes) -> tuple[Columns, Values, Mask]:
    """What each post retweets, quotes and answers. Also the retweeted one, and whether its account is protected."""
    references = (tweets["referenced_tweets"] | tweets["referenced_posts"]).items()
    listed, rows = references.values, references.rows
    others = includes.get("tweets", rows, ids(listed["id"])) | listed
    authors = others["author"] | includes.get("users", rows, ids(others["author_id"].where(~others["author"].present)))
    names = {"id": listed["id"], "author_id": others["author_id"] | authors["id"], "author": authors["username"]}
    is_kind = {role: to_mask(pc.is_in(listed["type"].texts(), pa.array(kinds))) for role, kinds in _KINDS.items()}

    def last(values: Values, chosen: Mask) -> Values:
        return Items(values, references.offsets).last(chosen)

    original = last(others, is_retweet := is_kind["retweet_of"])
    # What a retweet seems to quote is quoted by its original.
    is_kind["quote_of"] = is_kind["quote_of"] & ~original.present[rows]
    found = {f"{role}_{name}": last(values, is_kind[role]) for role in _KINDS for name, values in names.items()}
    answered, inline = tweets["in_reply_to_user_id"], tweets["in_reply_to_user"]
    addressee = inline | includes.get("users", np.arange(len(tweets)), ids(answered.where(~inline.present)))
    found["reply_to_author_id"] = answered.where(answered.filled, found["reply_to_author_id"])
    handles = addressee["username"]
    found["reply_to_author"] = handles.where(answered.filled & handles.filled, found["reply_to_author"])
    columns = {name: ids(values) if name.endswith("_id") else values.texts() for name, values in found.items()}
    metrics = last(others["public_metrics"], is_retweet & others["public_metrics"].present)
    columns |= {"retweet_of_retweets": _retweets(metrics), "retweet_of_likes": metrics["like_count"].counts()}
    return columns, original, last(authors, is_retweet & authors["protected"].filled).present


def _entities(entities: Values, attachments: Values, includes: Includes) -> Columns:
    tags, symbols, mentions, links = (entities[name].items() for name in ("hashtags", "cashtags", "mentions", "urls"))
    handles = mentions.values["username"]
    accounts = ids(mentions.values["id"].where(handles.filled))
    if accounts.null_count:
        accounts = pc.coalesce(accounts, includes.user_ids(mentions.rows, handles.nonempty()))
    includes.get("users", mentions.rows, accounts)
    polls = attachments["poll_ids"].items()
    includes.get("polls", polls.rows, ids(polls.values))
    urls = links.values["unwound_url"] | links.values["expanded_url"] | links.values["url"]
    # v2 lists the links to a tweet's attached media among its URLs. v1.1 and posts do not.
    shown = links.values["display_url"].texts()
    is_media = links.values["media_key"].filled | to_mask(pc.match_substring_regex(shown, r"^pic\.(twitter|x)\.com/"))
    return {
        "hashtags": tags.texts(tags.values["tag"]),
        "cashtags": symbols.texts(symbols.values["tag"]),
        "mentions": mentions.texts(handles),
        "mention_ids": mentions.lists(accounts, handles.filled),
        "urls": links.texts(urls.where(~is_media)),
        "media": _media(attachments, Items(urls.where(is_media), links.offsets), includes),
    }


def _media(attachments: Values, links: Items, includes: Includes) -> pa.Array:
    inline, keys = attachments["media"].items(), attachments["media_keys"].where(~attachments["media"].filled).items()
    objects = [(inline.rows, inline.values), (keys.rows, includes.get("media", keys.rows, keys.values.nonempty()))]
    addresses = [(rows, (media["url"] | media["preview_image_url"]).nonempty()) for rows, media in objects]
    # Without the media objects, the link to the picture's page is all that is known.
    is_known = to_ints(pc.list_value_length(lists_of(len(attachments), *addresses))) > 0
    pages = links.values.where(~is_known[links.rows]).nonempty()
    in_rows = joined(pa.array(links.rows).cast(pa.string()), " ", pages)
    is_first = to_ints(pc.index_in(in_rows, in_rows)) == np.arange(len(pages))
    return lists_of(len(attachments), *addresses, (links.rows[is_first], pages.filter(is_first)))


def _name_retweeted(post: Post) -> None:
    post.retweet_of_author = post.retweet_of_author or retweeted_author(post.text)
