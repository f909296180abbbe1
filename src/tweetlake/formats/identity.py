"""Telling a platform's id from a table's number, and making an id for a record that has none."""

from datetime import UTC, datetime, timedelta
from hashlib import blake2b
from unicodedata import normalize

from tweetlake.model.post import MADE_UP, Post
from tweetlake.text.fold import fold
from tweetlake.text.times import parse_time, snowflake_time

_GLOBAL_STARTS = ("at://", "https://", "http://", "tag:", MADE_UP)
# A table may give a local time in any zone, or only the day.
_LEEWAY = timedelta(hours=24 + 14)
# The first snowflake ids had this many digits.
_SNOWFLAKE_DIGITS = 15


def is_global_id(post: Post) -> bool:
    """Whether the id alone shows that it names one post everywhere: an address, or a snowflake that fits the time."""
    if not post.id or post.id.startswith(_GLOBAL_STARTS):
        return True
    if len(post.id) < _SNOWFLAKE_DIGITS or not (implied := snowflake_time(post.id)):
        return False
    stated = _time_of(post)
    return abs(implied - stated) <= _LEEWAY if stated else implied <= datetime.now(UTC) + _LEEWAY


def made_up_id(post: Post) -> str:
    """An id from author, time and text, which stay the same however a record is saved."""
    time = _time_of(post)
    second = str(int(time.replace(microsecond=0).timestamp())) if time else ""
    author = fold(post.author) if post.author else post.author_id or ""
    # Saving a table may change its line breaks, its spaces and how its accents are composed.
    text = " ".join(normalize("NFC", post.text).split())
    content = "\0".join((author, second, text)).encode(errors="replace")
    return MADE_UP + blake2b(content, digest_size=10).hexdigest()


def _time_of(post: Post) -> datetime | None:
    return parse_time(str(post.created_at)) if post.created_at else None
