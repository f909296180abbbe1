"""Finding the sources that a user names, and reading each as pieces."""

import os
import re
import sys
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from io import BufferedIOBase
from pathlib import Path
from typing import NamedTuple, Protocol, cast

from tweetlake.errors import SourceError
from tweetlake.formats.chunks import HashedFile
from tweetlake.formats.json.personal_archive import without_private_files
from tweetlake.formats.piece import Piece
from tweetlake.formats.read_options import ReadOptions
from tweetlake.formats.stream import Allowance, Stream
from tweetlake.sources.detection import split

STANDARD_INPUT = "-"
_USUAL_COMPRESSION = 8
_SUFFIXES = re.compile(r"(?:\.(?:[a-z]{2,7}|bz2))+$", re.IGNORECASE)


class Fingerprint(NamedTuple):
    """The size and hash of what has been read of a source so far."""

    size: int
    sha256: str


NO_FINGERPRINT = Fingerprint(0, "")


class Read(NamedTuple):
    piece: Piece
    fingerprint: Fingerprint
    # For a live source: the position from which to resume after this piece.
    cursor: str | None = None


class End(NamedTuple):
    fingerprint: Fingerprint
    problem: str | None = None
    cursor: str | None = None


class LiveSource(Protocol):
    """A source that is not a file, and keeps changing."""

    @property
    def name(self) -> str: ...
    @property
    def estimated_bytes(self) -> int | None: ...
    def events(self, options: ReadOptions, cursor: str | None) -> Iterator[Read | End]: ...


@dataclass(frozen=True)
class Source:
    name: str
    # None for standard input.
    path: Path | None
    # None for what can be read only once, such as a pipe.
    size: int | None

    @property
    def estimated_bytes(self) -> int | None:
        """Roughly how many bytes of JSON would take as long to load, or None if unknown."""
        return self.size and self.size * (1 if self.name.endswith(("json", "jsonl")) else _USUAL_COMPRESSION)

    def open(self) -> AbstractContextManager[BufferedIOBase]:
        return self.path.open("rb") if self.path else nullcontext(cast(BufferedIOBase, sys.stdin.buffer))

    def starts_with(self, fingerprint: Fingerprint) -> bool:
        if self.size is None or self.size < fingerprint.size:
            return False
        with self.open() as file:
            return _fingerprint_of_rest(HashedFile(file), fingerprint.size) == fingerprint

    def read(self, options: ReadOptions, position: int = 0) -> Iterator[Read | End]:
        """Yields the pieces from `position` on, and then an `End` that holds any problem."""
        with self.open() as file:
            hashed = HashedFile(file)
            problem = None
            allowance = Allowance(lambda: self.size or hashed.size)
            path = None if self.size is None else self.path
            stream = Stream(self.name, hashed.chunks(), options, allowance, self._sibling, split, position, path)
            try:
                for piece in split(stream):
                    yield Read(piece, Fingerprint(hashed.size, hashed.sha256))
            except SourceError as error:
                problem = str(error)
            yield End(_fingerprint_of_rest(hashed, self.size or 0), problem)

    def _sibling(self, name: str) -> bytes | None:
        return self.path.with_name(name).read_bytes() if self.path and self.path.with_name(name).is_file() else None


def _fingerprint_of_rest(file: HashedFile, size: int) -> Fingerprint:
    if file.size < size:
        for _ in file.chunks(size):
            pass
    return Fingerprint(file.size, file.sha256)


def find_sources(names: Iterable[str | os.PathLike[str]], lake: Path) -> list[Source]:
    """Lists the sources in the order given.

    A folder gives its files in order of name, without hidden ones and those of the lake.
    """
    sources = []
    for name in (os.fspath(name) for name in names):
        path = Path(name).expanduser()
        if name == STANDARD_INPUT:
            sources.append(Source(name, None, None))
        elif path.is_dir():
            if not (files := list(_walk(path, {lake.resolve()}))):
                raise SourceError(f"The folder {name} holds no files.")
            sources += (_source(Path(file)) for file in without_private_files(list(map(str, files))))
        elif path.exists():
            sources.append(_source(path))
        else:
            raise SourceError(f"There is no file or folder {name}. Check its spelling; nothing was loaded.")
    return sources


def find_collections(folder: str | os.PathLike[str], lake: Path) -> dict[str, list[Source]]:
    """Maps a collection to each file or subfolder of `folder`, named after it without its suffixes."""
    if not Path(folder).expanduser().is_dir():
        raise SourceError(
            f"There is no folder {os.fspath(folder)}. --each takes a folder with a file for each collection."
        )
    top = Path(folder).expanduser()
    groups: dict[str, list[Source]] = {}
    for source in find_sources([top], lake):
        groups.setdefault(Path(source.name).parts[len(top.parts)], []).append(source)
    stems = {entry: entry if (top / entry).is_dir() else _SUFFIXES.sub("", entry) for entry in groups}
    # `a.csv` and `a.json` keep their whole names, and so stay apart.
    taken = Counter(stems.values())
    return {stems[entry] if taken[stems[entry]] == 1 else entry: sources for entry, sources in groups.items()}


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
