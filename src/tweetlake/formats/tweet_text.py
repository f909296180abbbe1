"""What all Twitter formats share: escapes, retweet prefixes, client links and entities found in text."""

import html
import re
from functools import lru_cache

from tweetlake.model.post import Post
from tweetlake.text.entities import find_entities, retweeted_author

_ANCHOR = re.compile(r"<a [^>]*>(.*)</a>", re.DOTALL)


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


def as_retweet(post: Post, retweet_text: str) -> None:
    """Turns a post that holds its original's text and entities into the retweet of it."""
    author = post.retweet_of_author = post.retweet_of_author or retweeted_author(retweet_text)
    if author is None:
        post.text = f"RT: {post.text}"
        return
    post.text = f"RT @{author}: {post.text}"
    post.mentions = [author, *post.mentions]
    post.mention_ids = [post.retweet_of_author_id, *post.mention_ids]


def set_point(post: Post, lat: float, lon: float) -> None:
    # Collectors wrote 0, 0 where there was no position.
    if -90 <= lat <= 90 and -180 <= lon <= 180 and (lat or lon):
        post.lat, post.lon = lat, lon


def as_repost_of(post: Post, original: Post) -> None:
    post.retweet_of_id = original.id
    post.retweet_of_author_id, post.retweet_of_author = original.author_id, original.author
    for name in ("text", "lang", "hashtags", "cashtags", "mentions", "mention_ids", "urls", "media"):
        setattr(post, name, getattr(original, name))
    as_retweet(post, "")
