"""The fields of a v1.1 tweet that the rules read."""

from tweetlake.formats.json_values import Count, Id, Shape


class _Tag(Shape):
    text: str | None = None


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


class _Versions(Shape):
    initial_tweet_id: Id = None
    edit_tweet_ids: list[Id] | None = None


class _Edits(_Versions):
    """The versions of a tweet. Each API nests them in another way."""

    initial: _Versions | None = None
    edit: _Versions | None = None
    edit_control_initial: _Versions | None = None


class Original(_Body):
    id_str: Id = None
    id: Id = None
    user: _Author | None = None
    favorite_count: Count | None = None
    retweet_count: Count | None = None
    extended_tweet: _Body | None = None
    note_tweet: _Body | None = None


class Tweet(Original):
    user: _User | None = None
    created_at: str | None = None
    source: str | None = None
    lang: str | None = None
    reply_count: Count | None = None
    quote_count: Count | None = None
    retweeted_status: Original | None = None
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
