"""Cutting a stream of JSON into pieces of whole records, whether it has a record on each line or not."""

import re
from collections.abc import Iterator

from tweetlake.errors import SourceError
from tweetlake.formats.batch import Batch
from tweetlake.formats.chunks import CHUNK_BYTES, Chunks, skip, until_break
from tweetlake.formats.json.records import decode_documents, decode_lines
from tweetlake.formats.json.scanner import Scanner, restarts
from tweetlake.formats.piece import KEPT_OF_OVERSIZED, MAX_RECORD_BYTES, Piece, oversized
from tweetlake.formats.stream import Stream

_ARRAY = re.compile(rb"\s*\[\s*(?:[\[{\]]|null|$)")
_OBJECT_ON_A_LINE = re.compile(rb'^[ \t]*\{\s*(?:["}]|$)', re.MULTILINE)
# An object that its first line does not close, followed by a line that does not start the next one.
_SPREAD_OBJECT = re.compile(rb'\s*\{(?:[^\n]*[,\[{])?[ \t\r]*\n(?!\{)\s*["}{]')
_SNIFFED_BYTES = 64 << 10
# Each piece costs a few dozen calls into Arrow, whatever its size.
_PIECE_BYTES = 7 << 19


def recognises(head: bytes) -> bool:
    if _ARRAY.match(head) or _OBJECT_ON_A_LINE.match(head.lstrip()) or not head.strip():
        return b"\0" not in head[:512]
    # A file may start in the middle of a record, or with a collector's messages.
    lines = [line.strip() for line in head[:_SNIFFED_BYTES].split(b"\n")[1:30] if line.strip()]
    return bool(lines) and 2 * sum(line.startswith(b'{"') for line in lines) > len(lines)


def split(stream: Stream) -> Iterator[Piece]:
    head, chunks = stream.head, skip(stream.chunks, stream.position)
    if _ARRAY.match(head):
        return split_array(stream, 0, (b"]",))
    if _SPREAD_OBJECT.match(head) or (b"\n" not in head and len(Scanner().ends(head)) > 1):
        return _split_documents(chunks, stream.position, ())
    return split_lines(chunks, stream.position)


def split_array(stream: Stream, start: int, endings: tuple[bytes, ...]) -> Iterator[Piece]:
    """Splits the JSON array at `start` into pieces. The source is complete if it has one of the `endings`."""
    if start and not stream.position:
        yield Piece(_count_lines, stream.head[:start], start)
    position = stream.position or start
    yield from _split_documents(skip(stream.chunks, position), position, endings)


def _count_lines(data: bytes, batch: Batch) -> int:
    return data.count(b"\n")


def split_lines(chunks: Chunks, position: int) -> Iterator[Piece]:
    errors: list[SourceError] = []
    open_line: list[bytes] = []
    whole_lines: list[bytes | memoryview] = []
    size, start = 0, position

    def flushed() -> Iterator[Piece]:
        nonlocal start
        if whole_lines:
            yield Piece(decode_lines, b"".join(whole_lines), position)
        whole_lines.clear()
        start = position

    for chunk in until_break(chunks, errors):
        # After a short chunk a stream may pause, so nothing is held back then.
        is_short = len(chunk) < CHUNK_BYTES
        first_end = chunk.find(b"\n") + 1
        if first_end and size + first_end - 1 > MAX_RECORD_BYTES:
            yield from flushed()
            position += size + first_end
            yield oversized(b"".join(open_line), position, lines=1)
            open_line, size, chunk = [], 0, chunk[first_end:]
        if end := chunk.rfind(b"\n") + 1:
            position += size + end
            whole_lines += [*open_line, memoryview(chunk)[:end]]
            open_line, size, chunk = [], 0, chunk[end:]
        if is_short or position - start >= _PIECE_BYTES:
            yield from flushed()
        if size <= MAX_RECORD_BYTES:
            open_line.append(chunk)
        size += len(chunk)
    yield from flushed()
    # A collector may yet finish the last line, so a later load reads it again.
    if size > MAX_RECORD_BYTES:
        yield oversized(b"".join(open_line), None, lines=1)
    elif size:
        yield Piece(decode_lines, b"".join(open_line), None)
    if errors:
        raise errors[0]


def _split_documents(chunks: Chunks, position: int, endings: tuple[bytes, ...]) -> Iterator[Piece]:
    errors: list[SourceError] = []
    chunks = until_break(chunks, errors)
    scanner = Scanner()
    open_record = bytearray()
    again = b""
    while chunk := again or next(chunks, b""):
        again = b""
        ends = [len(open_record) + end for end in scanner.ends(chunk)]
        open_record += chunk
        if (ends[0] if ends else len(open_record)) > MAX_RECORD_BYTES:
            # Either the record is too large, or damage hides its end and the next records start inside it.
            if not ends and (restart := next(restarts(bytes(open_record)), None)):
                position += restart
                yield Piece(decode_documents, bytes(open_record[:restart]), position, ([restart],))
                again = bytes(open_record[restart:])
            else:
                size, lines, again = _pass_over(bytes(open_record), ends, chunks, scanner)
                position += size
                yield oversized(bytes(open_record[:KEPT_OF_OVERSIZED]), position, lines)
            scanner, open_record = Scanner(), bytearray()
        elif ends:
            position += ends[-1]
            yield Piece(decode_documents, bytes(open_record[: ends[-1]]), position, (ends,))
            del open_record[: ends[-1]]
    is_closed = bytes(open_record.translate(None, b" \t\r\n,")).lstrip(b"[]") in [ending[1:] for ending in endings]
    if not is_closed:
        yield Piece(decode_documents, bytes(open_record), None, ([],))
    if errors:
        raise errors[0]
    if endings and not bytes(open_record).translate(None, b" \t\r\n,").endswith(endings):
        raise SourceError("is cut short: its JSON array is not closed")


def _pass_over(data: bytes, ends: list[int], chunks: Chunks, scanner: Scanner) -> tuple[int, int, bytes]:
    """Reads to the end of the record that `data` starts. Returns its size, its line breaks and what follows it."""
    size = lines = 0
    while data and not ends:
        size, lines = size + len(data), lines + data.count(b"\n")
        data = next(chunks, b"")
        ends = scanner.ends(data)
    end = ends[0] if ends else 0
    return size + end, lines + data.count(b"\n", 0, end), data[end:]
