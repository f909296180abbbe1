"""Keep collections of tweets safe, and answer questions about them at once."""

from importlib import import_module
from typing import TYPE_CHECKING

from tweetlake.errors import LakeError, LoadWarning, NetworkError, QueryError, SourceError, TweetlakeError, UsageError

if TYPE_CHECKING:
    from tweetlake.lake import Lake
    from tweetlake.selection import Selection

__all__ = [
    "Lake",
    "LakeError",
    "LoadWarning",
    "NetworkError",
    "QueryError",
    "Selection",
    "SourceError",
    "TweetlakeError",
    "UsageError",
]


def __getattr__(name: str) -> object:
    # Imported on first use, so that `tweetlake --help` does not wait for Arrow.
    if name in ("Lake", "Selection"):
        return getattr(import_module(f"tweetlake.{name.lower()}"), name)
    raise AttributeError(f"module 'tweetlake' has no attribute {name!r}")
