"""What all Twitter formats share: escapes, retweet prefixes, client links and entities found in text."""

import html
import re
from datetime import datetime
from functools import lru_cache
from typing import Any

from tweetlake.model.post import Post
from tweetlake.text.entities import find_entities, retweeted_author
from tweetlake.text.times import snowflake_time

_ANCHOR = re.compile(r"<a [^>]*>(.*)</a>", re.DOTALL)
# A tweet's visibility, by whether its account is protected.
VISIBILITY_IF_PROTECTED = {True: "protected", False: "public", None: None}
UNKNOWN_EDIT_TIME = "1970-01-01T00:00:00Z"


def unescape(text: str) -> str:
    """Undoes Twitter's escapes once. `html.unescape` would also turn `?a=1&copy=2` into `?a=1©=2`."""
    if "&" not in text:
        return text
    text = text.replace("&lt;", "<").replace("&gt;", ">").replace("&quot;", '"').replace("&#39;", "'")
    return text.replace("&amp;", "&")


@lru_cache(maxsize=4096)
def client_name(source: str | None) -> str | None:
    if not source:
        return None
    # The oldest search API escaped the link itself.
    anchor = _ANCHOR.match(html.unescape(source) if source.startswith("&lt;") else source)
    return html.unescape(anchor[1]) if anchor else source


def add_entities_from_text(post: Post) -> None:
    post.hashtags, post.cashtags, post.mentions, post.urls = find_entities(post.text)
    post.mention_ids = [None] * len(post.mentions)


def detect_retweet_by_text(post: Post) -> None:
    """Detects a retweet by its `RT @name:` prefix, for records that do not say what they retweet."""
    if author := retweeted_author(post.text):
        post.retweet_of_author = author
        post.truncated |= post.text.endswith(("…", " ..."))


def set_first_id(post: Post, first_id: str | None) -> None:
    """Makes a tweet a later version of `first_id`, unless it is that one. A retweet has no versions."""
    if first_id and first_id != post.id and not post.retweet_of_id:
        post.first_id = first_id
        implied = None if post.created_at else snowflake_time(post.id)
        set_edited(post, post.edited_at or (implied and implied.isoformat()))


def set_edited(post: Post, time: str | datetime | None) -> None:
    """Marks a post as an edited version. It needs some time to outrank the original, even if the record gives none."""
    post.edited_at = time or post.created_at or UNKNOWN_EDIT_TIME


def set_point(post: Post, lat: float, lon: float) -> None:
    if is_point(lat, lon):
        post.lat, post.lon = lat, lon


def is_point(lat: Any, lon: Any) -> Any:
    """For two numbers, or two arrays of them. Collectors wrote 0, 0 where there was no position."""
    return (abs(lat) <= 90) & (abs(lon) <= 180) & ((lat != 0) | (lon != 0))
