"""Keep collections of tweets safe, and answer questions about them at once."""

from importlib import import_module
from typing import TYPE_CHECKING

from tweetlake.errors import (
    LakeError,
    LoadWarning,
    NetworkError,
    QueryError,
    RevisedWarning,
    SourceError,
    TweetlakeError,
    UsageError,
)

if TYPE_CHECKING:
    from tweetlake.api.lake import Lake
    from tweetlake.api.selection import Selection
    from tweetlake.formats.batch import Batch
    from tweetlake.formats.piece import Piece
    from tweetlake.model.post import Post
    from tweetlake.output.formats import save

__all__ = [
    "Batch",
    "Lake",
    "LakeError",
    "LoadWarning",
    "NetworkError",
    "Piece",
    "Post",
    "QueryError",
    "RevisedWarning",
    "Selection",
    "SourceError",
    "TweetlakeError",
    "UsageError",
    "save",
]

_MODULES = {
    "Lake": "api.lake",
    "Selection": "api.selection",
    "save": "output.formats",
    # For plug-ins that add a format.
    "Batch": "formats.batch",
    "Piece": "formats.piece",
    "Post": "model.post",
}


def __getattr__(name: str) -> object:
    # Imported on first use, so that `tweetlake --help` does not wait for Arrow.
    if name in _MODULES:
        return getattr(import_module(f"tweetlake.{_MODULES[name]}"), name)
    raise AttributeError(f"module 'tweetlake' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
