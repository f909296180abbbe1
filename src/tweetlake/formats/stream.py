"""The input of a file format: the unpacked bytes of one file, or of one member of an archive."""

import io
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any, Protocol

from tweetlake.errors import SourceError
from tweetlake.formats.chunks import CHUNK_BYTES, Chunks
from tweetlake.formats.piece import Piece
from tweetlake.formats.read_options import ReadOptions

# Tweets pack to about a tenth, and the most repetitive real files to a fiftieth.
UNPACKED_TIMES = 500
UNPACKED_ALLOWANCE = 256 << 20


class OtherKindError(SourceError):
    """The bytes are not posts at all. In an archive, such a member is skipped."""


class TooLargeError(SourceError):
    """An archive is past a limit. Nothing more of it is read."""


class Allowance:
    """A limit on how many bytes a source may unpack to, counted over all its nested archives."""

    def __init__(self, packed_size: Callable[[], int]) -> None:
        self._packed_size, self._spent = packed_size, 0

    def check(self, size: int) -> None:
        if self._spent + size > UNPACKED_ALLOWANCE + UNPACKED_TIMES * self._packed_size():
            raise TooLargeError(
                f"unpacks to more than the limit of {UNPACKED_TIMES} times its size. If you trust it, unpack it first"
            )

    def spending(self, chunks: Chunks) -> Chunks:
        for chunk in chunks:
            self.check(len(chunk))
            self._spent += len(chunk)
            yield chunk


@dataclass
class Stream:
    name: str
    chunks: Chunks
    options: ReadOptions
    allowance: Allowance
    # Reads a small file in the same folder as this one, if it exists.
    sibling: Callable[[str], bytes | None]
    # Splits a member of this stream, whatever its format.
    split_inner: Callable[["Stream"], Iterator[Piece]]
    # Where to start, as an earlier load's last piece gave it.
    position: int = 0
    # The file on disk, or None once the chunks differ from its bytes, as after decompression.
    path: Path | None = None
    depth: int = 0
    # The start of `chunks`.
    head: bytes = b""

    def reader(self) -> IO[bytes]:
        return io.BufferedReader(_ChunkFile(self.chunks), CHUNK_BYTES)

    @contextmanager
    def seekable(self) -> Iterator[IO[bytes]]:
        """Gives a seekable file, for formats that are read from their end.

        The chunks are still read, since that hashes the source.
        """
        with self.path.open("rb") if self.path else tempfile.TemporaryFile() as file:
            for chunk in self.chunks:
                if not self.path:
                    file.write(chunk)
            file.seek(0)
            yield file


class FileFormat(Protocol):
    """A module that reads one kind of file."""

    def recognises(self, head: bytes) -> bool: ...
    def split(self, stream: Stream) -> Iterator[Piece]: ...


class _ChunkFile(io.RawIOBase):
    def __init__(self, chunks: Chunks) -> None:
        self._chunks, self._rest = chunks, memoryview(b"")

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        self._rest = self._rest or memoryview(next(filter(None, self._chunks), b""))
        size = min(len(buffer), len(self._rest))
        buffer[:size], self._rest = self._rest[:size], self._rest[size:]
        return size


def chunks_of(file: IO[bytes]) -> Chunks:
    return iter(lambda: file.read(CHUNK_BYTES), b"")


@contextmanager
def damage_as_problem(what: str, *errors: type[Exception]) -> Iterator[None]:
    try:
        yield
    except errors as error:
        raise SourceError(f"is damaged or cut short: its {what} cannot be read ({error})") from error
