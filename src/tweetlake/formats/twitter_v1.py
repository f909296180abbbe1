"""Tweets of Twitter's API v1 and v1.1, REST and stream."""

from __future__ import annotations

from typing import Any

import msgspec

from tweetlake.formats.batch import Batch
from tweetlake.formats.identity import is_global_id
from tweetlake.formats.json_values import (
    Count,
    Id,
    Members,
    NotAPostError,
    Shape,
    decode_as,
    decoder_for,
    id_text,
    starts_with,
)
from tweetlake.formats.tweet_text import (
    VISIBILITY_IF_PROTECTED,
    add_entities_from_text,
    as_retweet,
    client_name,
    detect_retweet_by_text,
    set_first_id,
    set_point,
    unescape,
)
from tweetlake.model.post import FROM_API, MADE_UP, WITH_NOTE, Post
from tweetlake.text.entities import find_entities

NAME = "twitter-v1"


class _Tag(Shape):
    text: str = ""


class _Account(Shape):
    id_str: Id = None
    id: Id = None
    screen_name: str | None = None


class _Unwound(Shape):
    url: str | None = None


class _Url(Shape):
    url: str | None = None
    expanded_url: str | None = None
    unwound: _Unwound | None = None


class _Media(Shape):
    media_url_https: str | None = None
    media_url: str | None = None


class _Entities(Shape):
    hashtags: list[_Tag] | None = None
    symbols: list[_Tag] | None = None
    user_mentions: list[_Account] | None = None
    urls: list[_Url] | None = None
    media: list[_Media] | None = None


class _Author(_Account):
    protected: bool | None = None


class _User(_Author):
    created_at: str | None = None
    verified: bool | None = None
    withheld_in_countries: list[str] | str | None = None
    name: str | None = None
    description: str | None = None
    location: str | None = None
    followers_count: Count | None = None
    friends_count: Count | None = None
    statuses_count: Count | None = None
    favourites_count: Count | None = None
    listed_count: Count | None = None


class _Point(Shape):
    coordinates: list[float] | None = None


class _Place(Shape):
    full_name: str | None = None


class _Body(Shape):
    full_text: str | None = None
    text: str | None = None
    truncated: bool | None = None
    entities: _Entities | None = None
    extended_entities: _Entities | None = None


class _Quoted(Shape):
    id_str: Id = None
    id: Id = None
    user: _Account | None = None


class _Edits(Shape):
    """The versions of a tweet. Each API nests them in another way."""

    initial_tweet_id: Id = None
    edit_tweet_ids: list[Id] | None = None
    initial: _Edits | None = None
    edit: _Edits | None = None
    edit_control_initial: _Edits | None = None

    def first_id(self) -> str | None:
        if stated := self.initial_tweet_id or (self.edit_tweet_ids[0] if self.edit_tweet_ids else None):
            return id_text(stated)
        inner = self.edit or self.initial or self.edit_control_initial
        return inner.first_id() if inner else None


class _Original(_Body):
    id_str: Id = None
    id: Id = None
    user: _Author | None = None
    favorite_count: Count | None = None
    retweet_count: Count | None = None
    extended_tweet: _Body | None = None
    note_tweet: _Body | None = None


class _Tweet(_Original):
    user: _User | None = None
    created_at: str | None = None
    source: str | None = None
    lang: str | None = None
    reply_count: Count | None = None
    quote_count: Count | None = None
    retweeted_status: _Original | None = None
    quoted_status: _Quoted | None = None
    quoted_status_id_str: str | None = None
    quoted_status_id: Id = None
    in_reply_to_status_id_str: str | None = None
    in_reply_to_status_id: Id = None
    in_reply_to_user_id_str: str | None = None
    in_reply_to_user_id: Id = None
    in_reply_to_screen_name: str | None = None
    conversation_id_str: str | None = None
    conversation_id: Id = None
    coordinates: _Point | None = None
    geo: _Point | None = None
    place: _Place | None = None
    edit_history: _Edits | None = None
    ext_edit_control: _Edits | None = None
    withheld_in_countries: list[str] | str | None = None
    withheld_copyright: bool | None = None
    promoted: bool | None = None
    promoted_content: Shape | None = None


_NO_USER = _User()
_decode_tweet = decoder_for(_Tweet).decode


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
        post = add_tweet(record, record, NAME, batch)
        # Anybody's JSON may have an `id` and a `text`.
        if "id_str" not in members and not (starts_with(members.get("user"), b"{") or "entities" in members):
            post.local_id = not is_global_id(post)
        if str(post.id).startswith(MADE_UP) and bytes(members.get("id", b"null")).strip(b'"')[:1].isdigit():
            example = bytes(members["id"])[:40].decode(errors="replace")
            batch.note("has ids that a script has rounded", f"such as {example}. No posts are merged on them")


def decode_quickly(record: bytes) -> Post | None:
    """The fast path: decodes a record that is clearly a valid v1 tweet, as most are, and otherwise returns None."""
    try:
        tweet = _decode_tweet(record)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
        return None
    if tweet.id_str and tweet.user and tweet.user.screen_name and (tweet.text or tweet.full_text):
        return None if _has_note(tweet) else _post(tweet, record)
    return None


def add_tweet(tweet_json: bytes, record: bytes, format_name: str, batch: Batch) -> Post:
    """Adds a tweet whose source record is `record`."""
    tweet = decode_as(_Tweet, tweet_json)
    if not (tweet.id_str or _has_text(tweet) or tweet.retweeted_status):
        raise NotAPostError("not a post: it has no text")
    post = _post(tweet, record)
    batch.add(post, format_name, FROM_API + WITH_NOTE if _has_note(tweet) else FROM_API)
    return post


def add_values(fields: dict[str, Any], record: bytes, format_name: str, batch: Batch) -> None:
    """Adds `fields` in the shape of a v1 tweet, for formats that hold the same facts by other names."""
    add_tweet(msgspec.json.encode(fields), record, format_name, batch)


def _has_note(tweet: _Tweet) -> bool:
    note = (tweet.retweeted_status or tweet).note_tweet
    return bool(note and (note.text or note.full_text))


def _has_text(tweet: _Original) -> bool:
    return bool(tweet.text is not None or tweet.full_text is not None or tweet.extended_tweet or tweet.note_tweet)


def _post(tweet: _Tweet, record: bytes) -> Post:
    user = tweet.user or _NO_USER
    # Setting attributes is several times faster than passing as many keywords.
    post = Post(id_text(tweet.id_str or tweet.id))
    post.raw = record
    post.created_at = tweet.created_at
    post.lang = tweet.lang
    post.client = client_name(tweet.source)
    post.author_id = id_text(user.id_str or user.id)
    post.author = user.screen_name
    post.author_name = user.name
    post.author_description = user.description
    post.author_location = user.location
    post.followers = user.followers_count
    post.friends = user.friends_count
    post.statuses = user.statuses_count
    post.favourites = user.favourites_count
    post.listed = user.listed_count
    post.author_created_at = user.created_at
    post.verified = user.verified
    post.visibility = VISIBILITY_IF_PROTECTED[user.protected]
    post.promoted = True if tweet.promoted_content else tweet.promoted
    if tweet.withheld_in_countries or tweet.withheld_copyright or user.withheld_in_countries:
        post.withheld = True
    post.likes = tweet.favorite_count
    post.retweets = tweet.retweet_count
    post.replies = tweet.reply_count
    post.quotes = tweet.quote_count
    post.conversation_id = tweet.conversation_id_str or (
        id_text(tweet.conversation_id) if tweet.conversation_id else None
    )
    if tweet.in_reply_to_user_id or tweet.in_reply_to_screen_name or tweet.in_reply_to_user_id_str:
        post.reply_to_author_id = id_text(tweet.in_reply_to_user_id_str or tweet.in_reply_to_user_id)
        post.reply_to_author = tweet.in_reply_to_screen_name
    if replied_to := tweet.in_reply_to_status_id_str or tweet.in_reply_to_status_id:
        post.reply_to_id = id_text(replied_to)
    if tweet.coordinates or tweet.geo or tweet.place:
        _set_position(post, tweet)
    if original := tweet.retweeted_status:
        _set_retweet(post, tweet, original)
        return post
    if edits := tweet.edit_history or tweet.ext_edit_control:
        set_first_id(post, edits.first_id())
    # Personal archives have entities, but neither a user nor the retweeted tweet.
    if not _set_body(post, tweet) or user is _NO_USER:
        detect_retweet_by_text(post)
    if tweet.quoted_status or tweet.quoted_status_id_str or tweet.quoted_status_id:
        quoted = tweet.quoted_status or _Quoted()
        post.quote_of_id = id_text(tweet.quoted_status_id_str or quoted.id_str or tweet.quoted_status_id or quoted.id)
        if quoted.user:
            post.quote_of_author_id = id_text(quoted.user.id_str or quoted.user.id)
            post.quote_of_author = quoted.user.screen_name
    return post


def _set_retweet(post: Post, tweet: _Tweet, original: _Original) -> None:
    post.retweet_of_id = id_text(original.id_str or original.id)
    if author := original.user:
        post.retweet_of_author_id = id_text(author.id_str or author.id)
        post.retweet_of_author = author.screen_name
        if author.protected:
            post.visibility = "protected"
    post.retweet_of_retweets = original.retweet_count
    post.retweet_of_likes = original.favorite_count
    if _has_text(original):
        _set_body(post, original)
        as_retweet(post, tweet.full_text or tweet.text or "")
    else:
        _set_body(post, tweet)
        post.truncated = True


def _set_body(post: Post, tweet: _Original) -> bool:
    """Takes the fullest text with the entities that belong to it. Returns whether the record had entities."""
    body = tweet.note_tweet or tweet.extended_tweet
    if not (body and (body.full_text or body.text)):
        body = tweet
    text = post.text = unescape(body.full_text or body.text or "")
    if body is tweet and not body.full_text and (body.truncated or (text[-1:] == "…" and text[:4] == "RT @")):
        post.truncated = True
    entities = body.entities
    with_media = body.extended_entities or tweet.extended_entities or entities
    if with_media and with_media.media:
        post.media = [url for item in with_media.media if (url := item.media_url_https or item.media_url)]
    if entities is None:
        add_entities_from_text(post)
        return False
    if entities.hashtags:
        post.hashtags = [tag.text for tag in entities.hashtags if tag.text]
    if entities.symbols:
        post.cashtags = [tag.text for tag in entities.symbols if tag.text]
    elif entities.symbols is None and "$" in text:
        # Records from before 2013 list no cashtags.
        post.cashtags = find_entities(text).cashtags
    if accounts := entities.user_mentions:
        post.mentions = [account.screen_name for account in accounts if account.screen_name]
        post.mention_ids = [id_text(account.id_str or account.id) for account in accounts if account.screen_name]
    if entities.urls:
        post.urls = [
            url
            for link in entities.urls
            if (url := (link.unwound and link.unwound.url) or link.expanded_url or link.url)
        ]
    return True


def _set_position(post: Post, tweet: _Tweet) -> None:
    match tweet.coordinates, tweet.geo:
        case (_Point([lon, lat]), _) | (_, _Point([lat, lon])):
            set_point(post, lat, lon)
    if tweet.place:
        post.place = tweet.place.full_name
