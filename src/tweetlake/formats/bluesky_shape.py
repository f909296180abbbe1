"""The fields of Bluesky's events and post views that the rules read."""

from msgspec import field

from tweetlake.formats.extraction.fields import StrictShape
from tweetlake.formats.json_values import Count


class _Link(StrictShape):
    uri: str | None = None


class _Quoted(_Link):
    record: _Link | None = None


class _Reply(StrictShape):
    parent: _Link | None = None
    root: _Link | None = None


class _Content(StrictShape):
    link: str | None = field(default=None, name="$link")


class _Blob(StrictShape):
    ref: _Content | None = None


class _Image(StrictShape):
    image: _Blob | None = None


class _Media(StrictShape):
    external: _Link | None = None
    images: list[_Image | None] | None = None
    video: _Blob | None = None


class _Embed(_Media):
    media: _Media | None = None
    record: _Quoted | None = None


class _Span(StrictShape, rename="camel"):
    byte_start: Count | None = None
    byte_end: Count | None = None


class _Feature(_Link):
    tag: str | None = None
    did: str | None = None


class _Facet(StrictShape):
    index: _Span | None = None
    features: list[_Feature | None] | None = None


class _Record(StrictShape, rename="camel"):
    text: str | None = None
    created_at: str | None = None
    langs: list[str | None] | None = None
    tags: list[str | None] | None = None
    facets: list[_Facet | None] | None = None
    reply: _Reply | None = None
    embed: _Embed | None = None
    subject: _Link | None = None


class _Commit(StrictShape):
    rev: str | None = None
    operation: str | None = None
    collection: str | None = None
    rkey: str | None = None
    record: _Record | None = None


class _State(StrictShape):
    time: str | None = None


class Event(StrictShape):
    did: str | None = None
    kind: str | None = None
    time_us: Count | None = None
    commit: _Commit | None = None
    account: _State | None = None
    identity: _State | None = None


class _Verification(StrictShape, rename="camel"):
    verified_status: str | None = None


class _Author(StrictShape, rename="camel"):
    did: str | None = None
    handle: str | None = None
    display_name: str | None = None
    description: str | None = None
    created_at: str | None = None
    verification: _Verification | None = None


class _Authored(StrictShape):
    author: _Author | None = None


class _QuotedView(_Authored):
    record: _Authored | None = None


class _EmbedView(StrictShape):
    record: _QuotedView | None = None


class _Repost(_Link, rename="camel"):
    by: _Author | None = None
    indexed_at: str | None = None


class View(_Link, rename="camel"):
    record: _Record | None = None
    author: _Author | None = None
    embed: _EmbedView | None = None
    indexed_at: str | None = None
    like_count: Count | None = None
    repost_count: Count | None = None
    reply_count: Count | None = None
    quote_count: Count | None = None
    # A feed gives this beside the view.
    reason: _Repost | None = None
