"""The archive that Twitter gives to an account's owner: JavaScript files that each assign one JSON array."""

import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import PurePath
from typing import Any

from tweetlake.formats.batch import Batch
from tweetlake.formats.json.splitting import split_array
from tweetlake.formats.json_values import UnreadableError, dig, parse, text_at
from tweetlake.formats.piece import Piece
from tweetlake.formats.stream import OtherKindError, Stream

_ASSIGNMENT = re.compile(rb"\s*(?:window\.YTD\.(\w+)\.part\d+|Grailbird\.data\.(tweets)_\w+)\s*=\s*(?=\[)")
_TWEET_FILE = re.compile(r"(?:community-)?tweets?(?:-part\d+)?\.js")


def recognises(head: bytes) -> bool:
    return bool(_ASSIGNMENT.match(head))


def without_private_files(names: list[str]) -> list[str]:
    """Filters out all files of a personal archive but its tweets: it also holds messages, likes and media."""
    paths = [PurePath(name) for name in names]
    accounts = {path.parent for path in paths if path.name == "account.js"}
    folders = {path.parent for path in paths if _TWEET_FILE.fullmatch(path.name)} & accounts
    roots = {folder.parent if folder.name == "data" else folder for folder in folders}
    if not roots:
        return names
    return [
        name
        for name, path in zip(names, paths, strict=True)
        if roots.isdisjoint(path.parents) or (path.parent in folders and _TWEET_FILE.fullmatch(path.name))
    ]


def split(stream: Stream) -> Iterator[Piece]:
    assignment = _ASSIGNMENT.match(stream.head)
    if not assignment or (assignment[1] or assignment[2]) not in (b"tweet", b"tweets", b"community_tweet"):
        raise OtherKindError("holds no posts: it is a part of a personal archive other than its tweets")
    account = _account(stream.sibling("account.js") or b"")
    owner = text_at(account, "accountId"), text_at(account, "username"), text_at(account, "accountDisplayName")
    for piece in split_array(stream, assignment.end(), (b"]", b"];")):
        yield replace(piece, decode=_decode, arguments=(piece.decode, piece.arguments, owner))


def _account(script: bytes) -> Any:
    try:
        return dig(parse(script.partition(b"=")[2].strip().rstrip(b";")), 0, "account")
    except UnreadableError:
        return None


def _decode(data: bytes, batch: Batch, decode: Any, arguments: tuple[Any, ...], owner: tuple[str | None, ...]) -> int:
    lines: int = decode(data, batch, *arguments)
    batch.name_owner(owner)
    batch.name_format("twitter-archive")
    return lines
