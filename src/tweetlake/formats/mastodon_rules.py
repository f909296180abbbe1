"""From the fields of Mastodon's statuses to the columns of posts."""

import re

import pyarrow as pa
import pyarrow.compute as pc

from tweetlake.formats.extraction.values import Values, lists_of
from tweetlake.formats.mastodon_html import texts_and_links
from tweetlake.formats.post_columns import posts_with
from tweetlake.formats.reposts import as_reposts
from tweetlake.formats.shaped_posts import Columns, amended, joined
from tweetlake.formats.shared_rules import ids
from tweetlake.model.post import Post
from tweetlake.runtime.arrays import Ints, to_mask, with_column
from tweetlake.text.entities import find_entities, spelled_as_in

PLATFORM = "mastodon"
# A status id this long holds the millisecond and 16 random bits, so two servers do not share it. A shorter one is a
# counter.
UNIQUE_NUMBER = 15
_PROFILE = re.compile(r"(https?://[^/]+)/@([^/@]+)")
_STATUS_URI = re.compile(r"https?://[^/]+/(?:ap/)?users/[^/]+/statuses/\w+")
# The id of an account made in October 2025. Mastodon 4.5 gives later ones addresses without their name.
_LAST_NAMED_ACCOUNT = 1_759_276_800_000 << 16
_TEXTS = {"id": "uri", "created_at": "created_at", "edited_at": "edited_at", "lang": "language"}
_COUNTS = {"likes": "favourites", "retweets": "reblogs", "replies": "replies", "quotes": "quotes"}
_ACCOUNT_COUNTS = {"followers": "followers", "friends": "following", "statuses": "statuses"}


def posts_of(statuses: Values) -> pa.Table:
    posts = _posts(statuses)
    if (is_boost := statuses["reblog"].present).any():
        posts = as_reposts(posts, is_boost, _posts(statuses["reblog"].take(is_boost)))
    # Deletions and replies name a status only by its number on the server.
    numbers = ids(statuses["id"])
    unique = pc.if_else(pc.greater_equal(pc.utf8_length(numbers), UNIQUE_NUMBER), numbers, None)
    return with_column(posts, "alias", joined(local_name(""), unique))


def with_parents(posts: pa.Table, statuses: Values, pieces: Ints) -> pa.Table:
    """Gives a reply its parent's id, if the parent is in the same piece."""
    if not statuses["in_reply_to_id"].present.any():
        return posts
    in_piece = pa.array(pieces).cast(pa.string())
    own, parents = (joined(in_piece, " ", ids(statuses[name])) for name in ("id", "in_reply_to_id"))
    is_answered = pc.is_in(own, parents, skip_nulls=True)
    answered = pa.table({"number": own, "id": posts["id"]}).filter(is_answered)
    known = answered.group_by("number", use_threads=False).aggregate([("id", "min"), ("id", "max")])
    # Two servers may have given the number to different posts.
    known = known.filter(pc.equal(known["id_min"], known["id_max"]))
    found = known["id_min"].take(pc.index_in(parents, known["number"]))
    return with_column(posts, "reply_to_id", pc.coalesce(found, posts["reply_to_id"]))


def local_name(status_id: str | None) -> str:
    """Turns a status's id on its server into an alias that cannot collide with a post's id."""
    return f"mastodon:{status_id}"


def _posts(statuses: Values) -> pa.Table:
    accounts, quoted = statuses["account"], statuses["quote"]["quoted_status"]
    content, links = texts_and_links(statuses["content"].texts())
    warnings, visibility = statuses["spoiler_text"].nonempty(), statuses["visibility"].texts()
    text = pc.coalesce(joined(warnings, "\n\n", pc.if_else(pc.equal(content, ""), None, content)), warnings, content)
    # Besides `private`, other servers have values such as `local` and `list`, and none of those is public.
    is_known = pc.is_in(visibility, pa.array(["public", "unlisted", "direct", None]))
    # An account's profile comes with each of its statuses.
    notes = accounts["note"].texts().fill_null("").dictionary_encode()
    tags, mentions, media = (statuses[name].items() for name in ("tags", "mentions", "media_attachments"))
    handles = _handles(mentions.values)
    columns = {name: statuses[field].nonempty() for name, field in _TEXTS.items()}
    columns |= {name: statuses[f"{field}_count"].counts() for name, field in _COUNTS.items()}
    columns |= {name: accounts[f"{field}_count"].counts() for name, field in _ACCOUNT_COUNTS.items()}
    columns |= _names("author", accounts) | _names("quote_of_author", quoted["account"]) | _about_parent(statuses)
    columns |= {
        "platform": pa.repeat(PLATFORM, len(statuses)),
        "text": text,
        "visibility": pc.if_else(is_known, visibility, "followers"),
        "client": statuses["application"]["name"].nonempty(),
        "author_name": accounts["display_name"].nonempty(),
        "author_description": texts_and_links(notes.dictionary)[0].take(notes.indices),
        "author_created_at": accounts["created_at"].nonempty(),
        "quote_of_id": quoted["uri"].nonempty(),
        "hashtags": tags.texts(tags.values["name"]),
        "mentions": lists_of(len(statuses), (mentions.rows, handles)),
        "mention_ids": mentions.lists(mentions.values["url"].nonempty(), mentions.values["acct"].filled),
        "urls": links,
        "media": media.texts(media.values["remote_url"] | media.values["url"]),
    }
    has_tags = statuses["tags"].filled | to_mask(pc.match_substring(text, "$"))
    return amended(posts_with(columns), has_tags, ["text", "hashtags", "cashtags"], _add_tags)


def _add_tags(post: Post) -> None:
    found = find_entities(post.text)
    post.hashtags, post.cashtags = spelled_as_in(found.hashtags, list(post.hashtags)), found.cashtags


def _names(role: str, accounts: Values) -> Columns:
    """Accounts' addresses and full handles, which unlike their ids are the same on every server."""
    return {f"{role}_id": accounts["url"].nonempty(), role: _handles(accounts)}


def _handles(accounts: Values) -> pa.Array:
    handles = accounts["acct"].nonempty()
    urls = accounts["url"].where(~to_mask(pc.match_substring(handles, "@"))).texts()
    parts = pc.split_pattern(pc.if_else(pc.greater(pc.count_substring(urls, "/"), 2), urls, None), "/", max_splits=3)
    return pc.coalesce(joined(handles, "@", pc.list_element(parts, 2)), handles)


def _about_parent(statuses: Values) -> Columns:
    accounts, mentions = statuses["account"], statuses["mentions"].items()
    numbers, answered = ids(statuses["in_reply_to_id"]), ids(statuses["in_reply_to_account_id"])
    is_own = to_mask(pc.equal(ids(accounts["id"]), answered))
    is_answered = to_mask(pc.equal(ids(mentions.values["id"]), answered.take(mentions.rows)))
    authors = mentions.first(is_answered).where(~is_own, accounts)
    # A parent's URI holds its number only if its author is on the server that gave the number.
    is_local = to_mask(pc.and_not(numbers.is_valid(), pc.match_substring(authors["acct"].nonempty(), "@")))
    if is_local.any():
        clues = (statuses["uri"].texts(), ids(statuses["id"]), accounts["acct"].texts(), authors["url"].texts())
        rows = [clue.fill_null("").filter(is_local).to_pylist() for clue in (numbers, *clues, ids(authors["id"]))]
        uris = pa.array(map(_parent_uri, is_own[is_local], *rows), pa.string())
        numbers = pc.replace_with_mask(numbers, pa.array(is_local), uris)
    return _names("reply_to_author", authors) | {"reply_to_id": numbers}


def _parent_uri(is_own: bool, number: str, uri: str, own_number: str, handle: str, url: str, author: str) -> str:
    """The URI of a reply's parent, or else its `number`. `url` and `author` are the address and id of its account."""
    start, _, last = uri.rpartition("/")
    if is_own:
        return f"{start}/{number}" if start and last and last == own_number else number
    profile = _PROFILE.fullmatch(url)
    # Other software than Mastodon makes its URIs in other ways.
    may_be_mastodon = "@" in handle or _STATUS_URI.fullmatch(uri)
    is_named = author.isdecimal() and len(author) < 20 and int(author) <= _LAST_NAMED_ACCOUNT
    return f"{profile[1]}/users/{profile[2]}/statuses/{number}" if profile and may_be_mastodon and is_named else number
