"""Text files that are not posts, such as word lists, definitions and edges: unpacked, and in UTF-8."""

from collections.abc import Iterator
from pathlib import Path

from tweetlake.errors import SourceError
from tweetlake.formats.chunks import decompressor_for, in_utf8, peek
from tweetlake.formats.stream import chunks_of

_MAX_BYTES = 64 << 20


def text_chunks(path: Path) -> Iterator[bytes]:
    try:
        with path.open("rb") as file:
            head, chunks = peek(chunks_of(file), 8)
            yield from in_utf8((decompressor_for(head) or iter)(chunks), None)
    except OSError as error:
        raise SourceError(f"{path} cannot be read: {error.strerror or error}.") from error
    except SourceError as error:
        raise SourceError(f"{path} {error}.") from error


def read_text(path: Path) -> str:
    content = bytearray()
    for chunk in text_chunks(path):
        content += chunk
        if len(content) > _MAX_BYTES:
            raise SourceError(f"{path} is larger than the limit of {_MAX_BYTES >> 20} MiB.")
    try:
        return content.decode()
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise SourceError(f"{path} is not UTF-8, as line {line} shows. Save it as UTF-8.") from None
