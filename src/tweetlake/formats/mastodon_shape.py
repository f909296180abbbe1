"""The fields of a Mastodon status that the rules read."""

from tweetlake.formats.extraction.fields import StrictShape
from tweetlake.formats.json_values import Count, Id


class _Named(StrictShape):
    name: str | None = None


class _Mention(StrictShape):
    id: Id = None
    url: str | None = None
    acct: str | None = None


class _Account(_Mention):
    created_at: str | None = None
    display_name: str | None = None
    note: str | None = None
    followers_count: Count | None = None
    following_count: Count | None = None
    statuses_count: Count | None = None


class _Attachment(StrictShape):
    remote_url: str | None = None
    url: str | None = None


class _Quoted(StrictShape):
    uri: str | None = None
    account: _Mention | None = None


class _Quote(StrictShape):
    quoted_status: _Quoted | None = None


class _Original(StrictShape):
    id: Id = None
    uri: str | None = None
    created_at: str | None = None
    edited_at: str | None = None
    content: str | None = None
    spoiler_text: str | None = None
    language: str | None = None
    visibility: str | None = None
    application: _Named | None = None
    account: _Account | None = None
    favourites_count: Count | None = None
    reblogs_count: Count | None = None
    replies_count: Count | None = None
    quotes_count: Count | None = None
    in_reply_to_id: Id = None
    in_reply_to_account_id: Id = None
    quote: _Quote | None = None
    tags: list[_Named | None] | None = None
    mentions: list[_Mention | None] | None = None
    media_attachments: list[_Attachment | None] | None = None


class Status(_Original):
    reblog: _Original | None = None
