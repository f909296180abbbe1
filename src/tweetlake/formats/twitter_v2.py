"""Tweets of Twitter's API v2: pages and stream messages with `includes`, bare tweets, and twarc's flattened ones."""

from __future__ import annotations

import re
from typing import Any, Generic, TypeVar

import msgspec

from tweetlake.formats.batch import Batch
from tweetlake.formats.identity import is_global_id
from tweetlake.formats.json_values import (
    Count,
    Id,
    Members,
    NotAPostError,
    Shape,
    UnreadableError,
    decode_as,
    dict_at,
    id_text,
    parse,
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
from tweetlake.model.post import FROM_API, WITH_NOTE, Post
from tweetlake.text.entities import retweeted_author

_NOTE = re.compile(rb'"note_(?:tweet|post)": ?\{')
NAME = "twitter-v2"
# Each post keeps a copy of what it refers to. Real pages stay a hundred times below this.
_MAX_CONTEXT_BYTES = 256 << 20
# The parameters of a request that are kept. Any other could be a token or a secret.
_HARMLESS_PARAMETER = re.compile(
    r"(?:query|ids|usernames|(?:start|end)_time|(?:since|until)_id|max_results|sort_order|exclude|expansions"
    r"|backfill_minutes|partition|\w+\.fields)="
)
_ONLY_IN_V2 = {
    *("author_id", "public_metrics", "referenced_tweets", "referenced_posts", "conversation_id", "reply_settings"),
    *("edit_history_tweet_ids", "edit_history_post_ids", "note_post", "attachments", "__twarc"),
}


class _UserMetrics(Shape):
    followers_count: Count | None = None
    following_count: Count | None = None
    tweet_count: Count | None = None
    post_count: Count | None = None
    like_count: Count | None = None
    listed_count: Count | None = None


class _Withheld(Shape):
    country_codes: list[str] | None = None
    copyright: bool | None = None


class _User(Shape):
    id: Id = None
    username: str | None = None
    name: str | None = None
    description: str | None = None
    location: str | None = None
    public_metrics: _UserMetrics | None = None
    created_at: str | None = None
    verified: bool | None = None
    protected: bool | None = None
    withheld: _Withheld | None = None


class _Tag(Shape):
    tag: str = ""


class _Mention(Shape):
    id: Id = None
    username: str = ""


class _Url(Shape):
    url: str | None = None
    expanded_url: str | None = None
    unwound_url: str | None = None
    display_url: str = ""
    media_key: str | None = None


class _Entities(Shape):
    hashtags: list[_Tag] = msgspec.field(default_factory=list)
    cashtags: list[_Tag] = msgspec.field(default_factory=list)
    mentions: list[_Mention] = msgspec.field(default_factory=list)
    urls: list[_Url] = msgspec.field(default_factory=list)


class _Media(Shape):
    id: Id = msgspec.field(default=None, name="media_key")
    url: str | None = None
    preview_image_url: str | None = None


class _Attachments(Shape):
    media_keys: list[str] = msgspec.field(default_factory=list)
    poll_ids: list[str] = msgspec.field(default_factory=list)
    media: list[_Media] = msgspec.field(default_factory=list)


class _Point(Shape):
    coordinates: list[float] | None = None


class _Place(Shape):
    id: Id = None
    full_name: str | None = None


class _Geo(_Place):
    place_id: Id = None
    coordinates: _Point | None = None


class _Metrics(Shape):
    like_count: Count | None = None
    retweet_count: Count | None = None
    repost_count: Count | None = None
    reply_count: Count | None = None
    quote_count: Count | None = None

    @property
    def retweets(self) -> int | None:
        return self.repost_count if self.retweet_count is None else self.retweet_count


class _Body(Shape):
    text: str | None = None
    entities: _Entities | None = None


class _Referenced(_Body):
    type: str | None = None
    id: Id = None
    author_id: Id = None
    author: _User | None = None
    note_tweet: _Body | None = None
    note_post: _Body | None = None
    attachments: _Attachments | None = None
    public_metrics: _Metrics | None = None


class _Tweet(_Referenced):
    created_at: str | None = None
    lang: str | None = None
    source: str | None = None
    conversation_id: Id = None
    in_reply_to_user_id: Id = None
    in_reply_to_user: _User | None = None
    withheld: _Withheld | None = None
    edit_history_tweet_ids: list[Id] | None = None
    edit_history_post_ids: list[Id] | None = None
    geo: _Geo | None = None
    referenced_tweets: list[_Referenced] | None = None
    referenced_posts: list[_Referenced] | None = None


class _Included(Shape):
    users: list[msgspec.Raw] = msgspec.field(default_factory=list)
    tweets: list[msgspec.Raw] = msgspec.field(default_factory=list)
    posts: list[msgspec.Raw] = msgspec.field(default_factory=list)
    media: list[msgspec.Raw] = msgspec.field(default_factory=list)
    places: list[msgspec.Raw] = msgspec.field(default_factory=list)
    polls: list[msgspec.Raw] = msgspec.field(default_factory=list)
    # A raw export has these two here, and a page beside `includes`.
    matching_rules: msgspec.Raw = msgspec.Raw()
    twarc: msgspec.Raw = msgspec.field(default=msgspec.Raw(), name="__twarc")


T = TypeVar("T", _User, _Referenced, _Media, _Place)


class _Lookup(Generic[T]):
    """Looks objects up in one list of `includes`, and remembers those that the current post refers to."""

    def __init__(self, kind: type[T], records: list[msgspec.Raw]) -> None:
        decoded = ((decode_as(kind, record), record) for record in records)
        self.objects: dict[str | None, tuple[T, msgspec.Raw]] = {id_text(o.id): (o, raw) for o, raw in decoded if o.id}
        self.used: dict[str | None, msgspec.Raw] = {}

    def get(self, key: Id) -> T | None:
        key = id_text(key)
        if key is None or key not in self.objects:
            return None
        found, self.used[key] = self.objects[key]
        return found


class _Includes:
    def __init__(self, included: _Included, members: Members) -> None:
        self._about_page = _about_page(included, members)
        self.users = _Lookup(_User, included.users)
        self.tweets = _Lookup(_Referenced, included.tweets + included.posts)
        self.media = _Lookup(_Media, included.media)
        self.places = _Lookup(_Place, included.places)
        self.polls = _Lookup(_Place, included.polls)
        self.user_ids = {user.username.lower(): key for key, (user, _) in self.users.objects.items() if user.username}

    def take_context(self) -> bytes | None:
        """The objects that were looked up since the last call, in the shape of `includes`, and the page's origin."""
        context = {}
        for name in ("users", "tweets", "media", "places", "polls"):
            lookup = getattr(self, name)
            if lookup.used:
                context[name], lookup.used = list(lookup.used.values()), {}
        return msgspec.json.encode(context | self._about_page) if context or self._about_page else None


def _about_page(included: _Included, members: Members) -> dict[str, Any]:
    """Which rules a page's posts matched, and twarc's note of how and when it was fetched."""
    about: dict[str, Any] = {}
    if rules := members.get("matching_rules", included.matching_rules):
        about["matching_rules"] = parse(bytes(rules))
    if twarc := members.get("__twarc", included.twarc):
        about["__twarc"] = note = dict_at(parse(bytes(twarc)))
        if isinstance(note.get("url"), str):
            note["url"] = _without_secrets(note["url"])
    return about


def _without_secrets(url: str) -> str:
    address, _, query = url.partition("#")[0].partition("?")
    kept = "&".join(filter(_HARMLESS_PARAMETER.match, query.split("&")))
    return re.sub("//[^/]*@", "//", address) + (f"?{kept}" if kept else "")


_NO_INCLUDES = _Includes(_Included(), {})


def claims(members: Members) -> bool:
    if "data" in members:
        return "text" not in members
    if "id_str" in members or "user" in members or not ("text" in members or "referenced_tweets" in members):
        return False
    return not _ONLY_IN_V2.isdisjoint(members) or starts_with(members.get("id"), b'"')


def decode(record: bytes, members: Members, batch: Batch) -> None:
    if "data" not in members:
        post = _post(decode_as(_Tweet, record), record, _NO_INCLUDES)
        # Anybody's JSON may have an `id` and a `text`.
        post.local_id = _ONLY_IN_V2.isdisjoint(members) and "entities" not in members and not is_global_id(post)
        _add(post, batch)
        return
    data = members["data"]
    items = decode_as(list[msgspec.Raw], data) if starts_with(data, b"[") else [data]
    if not items:
        batch.notice("empty", None, record, NAME)
        return
    tweets = [decode_as(_Tweet, item) for item in items]
    if not any(map(_is_tweet, tweets)):
        raise NotAPostError("not a post: an API response that holds no tweets")
    includes = _Includes(decode_as(_Included, members.get("includes", b"{}")), members)
    posts, context_bytes = [], 0
    for tweet, item in zip(tweets, items, strict=True):
        if _is_tweet(tweet):
            posts.append(post := _post(tweet, bytes(item), includes))
            context_bytes += len(post.context or b"")
        if context_bytes > _MAX_CONTEXT_BYTES:
            raise UnreadableError(f"the page's posts refer to more than the limit of {_MAX_CONTEXT_BYTES >> 20} MiB")
    for post in posts:
        _add(post, batch)
    if "errors" in members and (errors := parse(bytes(members["errors"]))):
        batch.remark("errors", msgspec.json.encode({"errors": errors}))
    for tweet, item in zip(tweets, items, strict=True):
        if not _is_tweet(tweet):
            batch.reject("not a post: it has no text", bytes(item), foreign=True)


def _add(post: Post, batch: Batch) -> None:
    # A note is only given for a long post, so most records need no search for one.
    has_note = len(post.text) > 140 and _NOTE.search(
        post.raw + post.context if post.retweet_of_id and post.context else post.raw
    )
    batch.add(post, NAME, FROM_API + WITH_NOTE if has_note else FROM_API)


def _is_tweet(tweet: _Tweet) -> bool:
    return bool(tweet.text is not None or tweet.referenced_tweets or tweet.referenced_posts or tweet.conversation_id)


def _post(tweet: _Tweet, record: bytes, includes: _Includes) -> Post:
    post = Post(id_text(tweet.id))
    post.raw = record
    post.created_at = tweet.created_at
    post.lang = tweet.lang
    post.client = client_name(tweet.source)
    post.conversation_id = id_text(tweet.conversation_id)
    _set_author(post, tweet, includes)
    if metrics := tweet.public_metrics:
        post.likes, post.replies, post.quotes = metrics.like_count, metrics.reply_count, metrics.quote_count
        post.retweets = metrics.retweets
    if geo := tweet.geo:
        post.place = (includes.places.get(geo.place_id) or geo).full_name
        match geo.coordinates:
            case _Point([lon, lat]):
                set_point(post, lat, lon)
    original = _set_references(post, tweet, includes)
    if original and original.text is not None:
        _set_body(post, original, includes)
        as_retweet(post, tweet.text or "")
    else:
        _set_body(post, tweet, includes)
        if original:
            post.retweet_of_author = post.retweet_of_author or retweeted_author(post.text)
            post.truncated = True
        elif tweet.entities is None:
            detect_retweet_by_text(post)
    if versions := tweet.edit_history_tweet_ids or tweet.edit_history_post_ids:
        set_first_id(post, id_text(versions[0]))
        for version in versions:
            if id_text(version) != post.id:
                includes.tweets.get(version)
    post.context = includes.take_context()
    return post


def _set_author(post: Post, tweet: _Tweet, includes: _Includes) -> None:
    user = tweet.author or includes.users.get(tweet.author_id) or _User()
    post.author_id = id_text(tweet.author_id or user.id)
    post.author, post.author_name = user.username, user.name
    post.author_description, post.author_location = user.description, user.location
    post.author_created_at, post.verified = user.created_at, user.verified
    post.visibility = VISIBILITY_IF_PROTECTED[user.protected]
    for withheld in filter(None, (tweet.withheld, user.withheld)):
        post.withheld |= bool(withheld.country_codes or withheld.copyright)
    if metrics := user.public_metrics:
        post.followers, post.friends = metrics.followers_count, metrics.following_count
        post.statuses = metrics.post_count if metrics.tweet_count is None else metrics.tweet_count
        post.favourites, post.listed = metrics.like_count, metrics.listed_count


def _set_references(post: Post, tweet: _Tweet, includes: _Includes) -> _Referenced | None:
    """Fills in what the post retweets, quotes and answers. Returns the retweeted one."""
    original = None
    for reference in tweet.referenced_tweets or tweet.referenced_posts or ():
        other = includes.tweets.get(reference.id) or reference
        author = other.author or includes.users.get(other.author_id) or _User()
        names = id_text(reference.id), id_text(other.author_id or author.id), author.username
        if reference.type in ("retweeted", "reposted"):
            original = other
            post.retweet_of_id, post.retweet_of_author_id, post.retweet_of_author = names
            if author.protected:
                post.visibility = "protected"
            if metrics := other.public_metrics:
                post.retweet_of_retweets, post.retweet_of_likes = metrics.retweets, metrics.like_count
        elif reference.type == "quoted":
            post.quote_of_id, post.quote_of_author_id, post.quote_of_author = names
        elif reference.type == "replied_to":
            post.reply_to_id, post.reply_to_author_id, post.reply_to_author = names
    if original:
        post.quote_of_id = post.quote_of_author_id = post.quote_of_author = None
    if tweet.in_reply_to_user_id:
        addressee = tweet.in_reply_to_user or includes.users.get(tweet.in_reply_to_user_id) or _User()
        post.reply_to_author_id = id_text(tweet.in_reply_to_user_id)
        post.reply_to_author = addressee.username or post.reply_to_author
    return original


def _set_body(post: Post, tweet: _Referenced, includes: _Includes) -> None:
    note = tweet.note_tweet or tweet.note_post
    body = note if note and note.text else tweet
    post.text = unescape(body.text or "")
    links = body.entities.urls if body.entities else []
    if entities := body.entities:
        post.hashtags = [tag.tag for tag in entities.hashtags if tag.tag]
        post.cashtags = [tag.tag for tag in entities.cashtags if tag.tag]
        mentions = [mention for mention in entities.mentions if mention.username]
        post.mentions = [mention.username for mention in mentions]
        post.mention_ids = [id_text(m.id) or includes.user_ids.get(m.username.lower()) for m in mentions]
        for user_id in post.mention_ids:
            includes.users.get(user_id)
        post.urls = [url for link in links if not _is_media(link) and (url := _longest_form(link))]
    else:
        add_entities_from_text(post)
    attachments = tweet.attachments or _Attachments()
    for poll_id in attachments.poll_ids:
        includes.polls.get(poll_id)
    media = attachments.media or [item for key in attachments.media_keys if (item := includes.media.get(key))]
    addresses = [url for item in media if (url := item.url or item.preview_image_url)]
    # Without the media objects, the link to the picture's page is all that is known.
    post.media = addresses or list({url: None for link in links if _is_media(link) and (url := _longest_form(link))})


def _is_media(link: _Url) -> bool:
    """Whether a link leads to the tweet's attached media. v2 lists those among its URLs; v1.1 and posts do not."""
    return bool(link.media_key) or link.display_url.startswith(("pic.twitter.com/", "pic.x.com/"))


def _longest_form(link: _Url) -> str | None:
    return link.unwound_url or link.expanded_url or link.url
