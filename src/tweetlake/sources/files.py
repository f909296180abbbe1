"""From the names that a user gives to the pieces of each source."""

import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from io import BufferedIOBase
from pathlib import Path
from typing import NamedTuple, cast

from tweetlake.errors import SourceError
from tweetlake.sources.json_splitting import looks_like_json, split_json
from tweetlake.sources.piece import Piece
from tweetlake.sources.streams import HashedFile, decompressed, in_utf8, peek

STANDARD_INPUT = "-"
_HEAD_BYTES = 4096


class Fingerprint(NamedTuple):
    """The first `size` bytes of a source, which are all of them once it has been read."""

    size: int
    sha256: str


class Read(NamedTuple):
    piece: Piece
    fingerprint: Fingerprint


class End(NamedTuple):
    fingerprint: Fingerprint
    problem: str | None = None


@dataclass(frozen=True)
class Source:
    name: str
    # None for standard input.
    path: Path | None
    # None for what can be read only once, such as a pipe.
    size: int | None

    def open(self) -> AbstractContextManager[BufferedIOBase]:
        return self.path.open("rb") if self.path else nullcontext(cast(BufferedIOBase, sys.stdin.buffer))

    def starts_with(self, fingerprint: Fingerprint) -> bool:
        if self.size is None or self.size < fingerprint.size:
            return False
        with self.open() as file:
            return _fingerprint_of_rest(HashedFile(file), fingerprint.size) == fingerprint

    def read(self, position: int = 0) -> Iterator[Read | End]:
        """The pieces from `position` on, and then the end, which says what went wrong if something did."""
        with self.open() as file:
            hashed = HashedFile(file)
            problem = None
            try:
                for piece in _split(hashed, position):
                    yield Read(piece, Fingerprint(hashed.size, hashed.sha256))
            except SourceError as error:
                problem = str(error)
            yield End(_fingerprint_of_rest(hashed, self.size or 0), problem)


def _fingerprint_of_rest(file: HashedFile, size: int) -> Fingerprint:
    if file.size < size:
        for _ in file.chunks(size):
            pass
    return Fingerprint(file.size, file.sha256)


def _split(file: HashedFile, position: int) -> Iterator[Piece]:
    head, chunks = peek(in_utf8(decompressed(file.chunks())), _HEAD_BYTES)
    if head.strip() and not looks_like_json(head):
        raise SourceError("holds no posts: it is not JSON from Twitter's API")
    return split_json(head, chunks, position)


def find_sources(names: Iterable[str | os.PathLike[str]], lake: Path) -> list[Source]:
    """Files in the order given. A folder gives its files in order of name, without hidden ones and the lake's own."""
    sources = []
    for name in (os.fspath(name) for name in names):
        path = Path(name).expanduser()
        if name == STANDARD_INPUT:
            sources.append(Source(name, None, None))
        elif path.is_dir():
            if not (files := list(_walk(path, {lake.resolve()}))):
                raise SourceError(f"The folder {name} holds no files.")
            sources += map(_source, files)
        elif path.exists():
            sources.append(_source(path))
        else:
            raise SourceError(f"There is no file or folder {name}. Check its spelling; nothing was loaded.")
    return sources


def _walk(folder: Path, passed: set[Path]) -> Iterator[Path]:
    if folder.resolve() in passed:
        return
    passed.add(folder.resolve())
    for entry in sorted(os.scandir(folder), key=lambda entry: entry.name):
        if not entry.name.startswith("."):
            yield from _walk(Path(entry), passed) if entry.is_dir() else [Path(entry)]


def _source(path: Path) -> Source:
    name = os.fsencode(path).decode(errors="backslashreplace")
    return Source(name, path, path.stat().st_size if path.is_file() else None)
