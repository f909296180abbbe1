"""Keep collections of tweets safe, and answer questions about them at once."""

from importlib import import_module
from typing import TYPE_CHECKING

from tweetlake.errors import LakeError, LoadWarning, NetworkError, QueryError, SourceError, TweetlakeError, UsageError

if TYPE_CHECKING:
    from tweetlake.api.lake import Lake
    from tweetlake.api.selection import Selection
    from tweetlake.output.formats import save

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
    "save",
]
_MODULES = {"Lake": "api.lake", "Selection": "api.selection", "save": "output.formats"}


def __getattr__(name: str) -> object:
    # Imported on first use, so that `tweetlake --help` does not wait for Arrow.
    if name in _MODULES:
        return getattr(import_module(f"tweetlake.{_MODULES[name]}"), name)
    raise AttributeError(f"module 'tweetlake' has no attribute {name!r}")
