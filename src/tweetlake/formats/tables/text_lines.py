"""The lines of a text table, as bytes and as text."""

from collections.abc import Iterator
from typing import IO

from tweetlake.errors import SourceError
from tweetlake.formats.piece import MAX_RECORD_BYTES


def lines_of(file: IO[bytes], limit: int = MAX_RECORD_BYTES) -> Iterator[bytes]:
    while line := file.readline(limit + 1):
        if len(line) > limit:
            raise SourceError(f"has a line longer than the limit of {limit >> 20} MiB, and was read up to it")
        yield line


class Utf8:
    """Decodes one file's records. A stray byte in a UTF-8 file becomes U+FFFD, but another encoding stops the load."""

    def __init__(self, sample: bytes) -> None:
        self._is_proven = not sample.decode(errors="ignore").isascii()

    def decode(self, record: bytes, line: int) -> str:
        try:
            text = record.decode()
        except UnicodeDecodeError as error:
            if self._is_proven or not record.decode(errors="ignore").isascii():
                return record.decode(errors="replace")
            raise SourceError(
                f"is not UTF-8: line {line} has the byte 0x{record[error.start]:02x}. "
                "Name its encoding, as in --encoding cp1252 for a file from Excel on Windows"
            ) from None
        if not self._is_proven:
            self._is_proven = not text.isascii()
        return text
