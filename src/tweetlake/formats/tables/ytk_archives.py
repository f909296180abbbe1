"""What yourTwapperKeeper's table `archives` says about a collection."""

from contextlib import suppress
from typing import Any

from tweetlake.formats.batch import Batch
from tweetlake.formats.piece import Piece
from tweetlake.formats.tables import cells


def describing(about: dict[str, Any]) -> Piece:
    return Piece(_describe, b"", None, (about,))


def _describe(data: bytes, batch: Batch, about: dict[str, Any]) -> int:
    batch.findings.about = about
    return 0


def about_archive(archive: dict[str, Any]) -> dict[str, Any]:
    """What a row of yourTwapperKeeper's table `archives` says about a collection."""
    texts = {"keyword": "keyword", "description": "description", "category": "tags"}
    about: dict[str, Any] = {name: cells.label(archive.get(column)) for name, column in texts.items()}
    # Some other program's table may have this name.
    with suppress(ValueError):
        about["number"] = cells.count(archive.get("id"))
    return about
