"""The fields of v2 tweets and pages that the rules read."""

import msgspec

from tweetlake.formats.json_values import Count, Id, Shape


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
    tag: str | None = None


class _Mention(Shape):
    id: Id = None
    username: str | None = None


class _Url(Shape):
    url: str | None = None
    expanded_url: str | None = None
    unwound_url: str | None = None
    display_url: str | None = None
    media_key: str | None = None


class _Entities(Shape):
    hashtags: list[_Tag] | None = None
    cashtags: list[_Tag] | None = None
    mentions: list[_Mention] | None = None
    urls: list[_Url] | None = None


class _Media(Shape):
    id: Id = msgspec.field(default=None, name="media_key")
    url: str | None = None
    preview_image_url: str | None = None


class _Attachments(Shape):
    media_keys: list[str] | None = None
    poll_ids: list[str] | None = None
    media: list[_Media] | None = None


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


class Tweet(_Referenced):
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
    # A record that has one of these is a page, or of another format.
    data: Shape | None = None
    user: Shape | None = None
    id_str: Id = None


class Outline(Shape):
    """What must be known of a page's item before the rules see it."""

    id: Id = None
    text: str | None = None
    created_at: str | None = None
    conversation_id: Id = None
    referenced_tweets: list[Shape] | None = None
    referenced_posts: list[Shape] | None = None


class Included(Shape):
    users: list[msgspec.Raw] = msgspec.field(default_factory=list)
    tweets: list[msgspec.Raw] = msgspec.field(default_factory=list)
    posts: list[msgspec.Raw] = msgspec.field(default_factory=list)
    media: list[msgspec.Raw] = msgspec.field(default_factory=list)
    places: list[msgspec.Raw] = msgspec.field(default_factory=list)
    polls: list[msgspec.Raw] = msgspec.field(default_factory=list)
    # A raw export has these two here, and a page beside `includes`.
    matching_rules: msgspec.Raw = msgspec.Raw()
    twarc: msgspec.Raw = msgspec.field(default=msgspec.Raw(), name="__twarc")
