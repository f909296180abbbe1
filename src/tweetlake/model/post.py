"""The columns of a post."""

from datetime import datetime
from typing import Any

import msgspec
import pyarrow as pa

TIME = pa.timestamp("us", "UTC")

# A capture's fullness is the sum of those of these weights that apply.
# v2 gives the end of a long post only on request, and nothing else in a capture tells that it was cut.
WITH_NOTE = 8
FROM_API = 4
WHOLE_TEXT = 2
NAMED_AUTHOR = 1

PRIVATE_VISIBILITIES = ("followers", "direct", "protected")
VISIBILITIES = ("public", "unlisted", *PRIVATE_VISIBILITIES)
# Starts an id that was made from a record's content because the record had none.
MADE_UP = "made-"


class Post(msgspec.Struct, gc=False):
    """What a format's decoder finds in one record."""

    id: str | None = None
    platform: str = "twitter"
    # Decoders leave times as text, which a batch parses all at once.
    created_at: str | datetime | None = None
    text: str = ""
    truncated: bool = False
    lang: str | None = None
    client: str | None = None
    author_id: str | None = None
    author: str | None = None
    author_name: str | None = None
    author_description: str | None = None
    author_location: str | None = None
    followers: int | None = None
    friends: int | None = None
    statuses: int | None = None
    favourites: int | None = None
    listed: int | None = None
    likes: int | None = None
    retweets: int | None = None
    replies: int | None = None
    quotes: int | None = None
    retweet_of_id: str | None = None
    retweet_of_author_id: str | None = None
    retweet_of_author: str | None = None
    reply_to_id: str | None = None
    reply_to_author_id: str | None = None
    reply_to_author: str | None = None
    quote_of_id: str | None = None
    quote_of_author_id: str | None = None
    quote_of_author: str | None = None
    conversation_id: str | None = None
    hashtags: list[str] | tuple[()] = ()
    cashtags: list[str] | tuple[()] = ()
    mentions: list[str] | tuple[()] = ()
    # The id of each account in `mentions`, or null where it is unknown.
    mention_ids: list[str | None] | tuple[()] = ()
    urls: list[str] | tuple[()] = ()
    media: list[str] | tuple[()] = ()
    lat: float | None = None
    lon: float | None = None
    place: str | None = None
    # One of `VISIBILITIES`.
    visibility: str | None = None
    edited_at: str | datetime | None = None
    promoted: bool | None = None
    author_created_at: str | datetime | None = None
    verified: bool | None = None
    retweet_of_retweets: int | None = None
    retweet_of_likes: int | None = None
    # For a later version of an edited tweet: the id of the first version.
    first_id: str | None = None
    # Whether `id` is only a table's own number, which another table may give to another post.
    local_id: bool = False
    # Whether the record says that the post or its author is withheld in some country.
    withheld: bool = False
    # Another name by which notices and replies may call the post, such as a status's number on its Mastodon server.
    alias: str | None = None
    # When a stream's event carried this record, if the platform can use an id again after a deletion.
    event_at: str | datetime | None = None
    raw: bytes = b""
    context: bytes | None = None


_ARROW_TYPES: dict[Any, pa.DataType] = {
    str: pa.string(),
    str | None: pa.string(),
    str | datetime | None: TIME,
    bool: pa.bool_(),
    bool | None: pa.bool_(),
    int | None: pa.int64(),
    float | None: pa.float64(),
    list[str] | tuple[()]: pa.list_(pa.field("element", pa.string())),
    list[str | None] | tuple[()]: pa.list_(pa.field("element", pa.string())),
    bytes: pa.binary(),
    bytes | None: pa.binary(),
}
DECODED = pa.schema((name, _ARROW_TYPES[kind]) for name, kind in Post.__annotations__.items())

_ORIGIN = {"collection": pa.string(), "load": pa.int64(), "source": pa.string(), "line": pa.int64()}
_BOOKKEEPING = {
    # Numbers the captures in the order in which they came into the lake.
    "sequence": pa.int64(),
    # What the captures of one post share. Null where that is `id`, as it is for nearly all.
    "post_key": pa.string(),
    "fullness": pa.int8(),
    # Another collection held the post when this capture was loaded.
    "repeated": pa.bool_(),
    # Marks that compaction has folded in: the number of the step that hid the capture.
    "replaced_in": pa.int64(),
    "deleted_in": pa.int64(),
}
_LEADING = ["id", "platform", "collection", "created_at", "load", "source", "line"]
_TYPES = dict(zip(DECODED.names, DECODED.types, strict=True)) | _ORIGIN | _BOOKKEEPING

SCHEMA = pa.schema((name, _TYPES[name]) for name in dict.fromkeys([*_LEADING, *_TYPES]))
_TEXT, _TEXTS = pa.string(), pa.list_(pa.field("element", pa.string()))
# The columns of each built-in annotation. No segment has them.
ADDED_BY: dict[str, dict[str, pa.DataType]] = {
    "clean": {"text_masked": _TEXT, "text_plain": _TEXT, "text_tagged": _TEXT, "lemmas": _TEXTS},
    "entities": {"people": _TEXTS, "organizations": _TEXTS, "locations": _TEXTS},
    "language": {"language": _TEXT},
    "places": {"geo_name": _TEXT, "country": _TEXT},
    "spam": {"spam": pa.bool_(), "spam_reason": _TEXT},
    "themes": {
        "themes": _TEXTS,
        "theme_probabilities": pa.list_(pa.field("element", pa.float64())),
        "cluster": _TEXT,
        "cluster_probability": pa.float64(),
    },
    "labels": {"labels": _TEXTS},
    "events": {"events": _TEXTS},
    "classify": {"predicted_label": _TEXT, "predicted_probability": pa.float64()},
}
ENRICH_STEPS = ("clean", "entities", "language", "places", "spam")
# The columns of a capture that an annotation is worked out from. People give the other annotations, to a post.
MADE_FROM = dict.fromkeys([*ENRICH_STEPS, "themes", "classify"], ("text",)) | {"places": ("lat", "lon")}
# The steps of `enrich` that a post has been through.
STEPS_DONE = "enriched"
ENRICHED = pa.schema([*(column for columns in ADDED_BY.values() for column in columns.items()), (STEPS_DONE, _TEXTS)])
FULL_SCHEMA = pa.schema([*SCHEMA, *ENRICHED])
LOCATION = ("lat", "lon", "place")
SOURCE_RECORD = ["raw", "context"]
# What a result shows unless other columns are asked for.
SHOWN = [name for name in SCHEMA.names if name not in {*_BOOKKEEPING, *SOURCE_RECORD, "withheld", "alias", "event_at"}]
