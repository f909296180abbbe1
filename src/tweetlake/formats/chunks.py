"""Reading a file's bytes in chunks: decompressed, in UTF-8, and hashed on the way."""

import codecs
import hashlib
import lzma
import sys
from collections.abc import Callable, Iterator
from functools import partial
from io import BufferedIOBase
from itertools import chain, islice
from typing import Any, Protocol, TypeVar, cast

from isal import igzip_lib

from tweetlake.errors import SourceError
from tweetlake.formats import bzip2

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

# Small enough to stay in the processor's cache from one step to the next.
CHUNK_BYTES = 1 << 20

Chunks = Iterator[bytes]
T = TypeVar("T")


class _Decompressor(Protocol):
    @property
    def eof(self) -> bool: ...
    @property
    def needs_input(self) -> bool: ...
    @property
    def unused_data(self) -> bytes: ...
    def decompress(self, data: bytes, max_length: int, /) -> bytes: ...


def _zstd() -> _Decompressor:
    # Big dumps are often packed with `zstd --long=31`.
    return zstd.ZstdDecompressor(options={zstd.DecompressionParameter.window_log_max: 31})


_DECOMPRESSORS: dict[bytes, Callable[[], _Decompressor]] = {
    b"\x1f\x8b": lambda: igzip_lib.IgzipDecompressor(flag=igzip_lib.DECOMP_GZIP),
    b"\xfd7zXZ\x00": lzma.LZMADecompressor,
    b"\x28\xb5\x2f\xfd": _zstd,
    # pzstd starts its files with a skippable frame.
    b"\x50\x2a\x4d\x18": _zstd,
}
_UNPACKING_ERRORS = (OSError, cast(type[Exception], igzip_lib.IsalError), lzma.LZMAError, zstd.ZstdError)
_BYTE_ORDER_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}


class HashedFile:
    """Reads a file once, and knows the size and SHA-256 of what it has read so far."""

    def __init__(self, file: BufferedIOBase) -> None:
        self._file = file
        self._hash = hashlib.sha256()
        self.size = 0

    @property
    def sha256(self) -> str:
        return self._hash.hexdigest()

    def chunks(self, limit: int = sys.maxsize) -> Chunks:
        # `read1` returns what a pipe has now, so that a slow stream is not held back.
        while chunk := self._file.read1(min(CHUNK_BYTES, limit - self.size)):
            self._hash.update(chunk)
            self.size += len(chunk)
            yield chunk


def peek(chunks: Chunks, size: int) -> tuple[bytes, Chunks]:
    """Returns the first `size` bytes or more, if there are that many, and an iterator over all the chunks."""
    head = b""
    while len(head) < size:
        first, chunks = take(chunks, 1)
        if not first:
            break
        head += first[0]
    return head, chain([head] if head else [], chunks)


def take(items: Iterator[T], count: int) -> tuple[list[T], Iterator[T]]:
    """Returns up to `count` items and an iterator over the rest.

    An error met among the first items is raised only when the rest is read.
    """
    errors: list[SourceError] = []
    first = list(until_break(islice(items, count), errors))
    return first, _fail(errors[0]) if errors else items


def _fail(error: SourceError) -> Iterator[Any]:
    yield from ()
    raise error


def until_break(items: Iterator[T], errors: list[SourceError]) -> Iterator[T]:
    """Yields items until a SourceError, which is added to `errors` so that the items before it still count."""
    try:
        yield from items
    except SourceError as error:
        errors.append(error)


def decompressor_for(head: bytes) -> Callable[[Chunks], Chunks] | None:
    """Returns a decompressor for the format that the first bytes show, or None.

    On damaged data, it yields everything before the damage and then raises.
    """
    if head.startswith(b"BZh"):
        return partial(bzip2.unpack, chunk_bytes=CHUNK_BYTES)
    starts = (start for magic, start in _DECOMPRESSORS.items() if head.startswith(magic))
    return next((partial(_decompress, start=start) for start in starts), None)


def _decompress(chunks: Chunks, start: Callable[[], _Decompressor]) -> Chunks:
    member: _Decompressor | None = None
    for data in chunks:
        while True:
            if member is None:
                # Members may follow one another, with zeros as padding.
                if not (data := data.lstrip(b"\0")):
                    break
                member = start()
            try:
                output = member.decompress(data, CHUNK_BYTES)
            except _UNPACKING_ERRORS as error:
                raise SourceError(f"is damaged: its compressed data cannot be unpacked ({error})") from error
            data = b""
            if output:
                yield output
            if member.eof:
                data, member = member.unused_data, None
            elif member.needs_input and not output:
                break
    if member is not None:
        raise SourceError("is cut short: its compressed data is truncated")


def in_utf8(chunks: Chunks, encoding: str | None) -> Chunks:
    """Converts chunks to UTF-8. A byte order mark overrides `encoding`."""
    head, chunks = peek(chunks, 4)
    if head.startswith(codecs.BOM_UTF8):
        return skip(chunks, len(codecs.BOM_UTF8))
    encoding = next((name for bom, name in _BYTE_ORDER_MARKS.items() if head.startswith(bom)), encoding)
    return (text.encode() for text in codecs.iterdecode(chunks, encoding, "replace")) if encoding else chunks


def skip(chunks: Chunks, size: int) -> Chunks:
    for chunk in chunks:
        if size < len(chunk):
            yield chunk[size:]
        size = max(0, size - len(chunk))
