"""Zip files, which may be workbooks or personal archives."""

import zipfile
import zlib
from collections.abc import Iterator
from functools import partial
from pathlib import PurePosixPath

from tweetlake.formats.chunks import Chunks
from tweetlake.formats.json import personal_archive
from tweetlake.formats.piece import MAX_RECORD_BYTES, Piece
from tweetlake.formats.stream import Stream, chunks_of, damage_as_problem
from tweetlake.formats.tables import xlsx
from tweetlake.sources.containers.members import Member, split_members

# zipfile raises RuntimeError for an encrypted member, and for a compression method that Python lacks.
_ERRORS = (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, OSError, ValueError)


def recognises(head: bytes) -> bool:
    return head.startswith((b"PK\x03\x04", b"PK\x05\x06"))


def split(stream: Stream) -> Iterator[Piece]:
    with stream.seekable() as file:
        with damage_as_problem("zip directory", *_ERRORS):
            archive = zipfile.ZipFile(file)
        stream.allowance.check(sum(entry.file_size for entry in archive.infolist()))
        if "xl/workbook.xml" in archive.namelist():
            yield from xlsx.split(stream, file)
            return
        entries = sorted(
            (entry for entry in archive.infolist() if not entry.filename.endswith("/")),
            key=lambda entry: entry.filename,
        )
        wanted = set(personal_archive.without_private_files([entry.filename for entry in entries]))
        members = (
            Member(entry.filename, partial(_chunks, stream, archive, entry), partial(_sibling, archive, entry))
            for entry in entries
            if entry.filename in wanted
        )
        yield from split_members(stream, members)


def _chunks(stream: Stream, archive: zipfile.ZipFile, entry: zipfile.ZipInfo) -> Chunks:
    with damage_as_problem("packed data", *_ERRORS), archive.open(entry) as member:
        yield from stream.allowance.spending(chunks_of(member))


def _sibling(archive: zipfile.ZipFile, entry: zipfile.ZipInfo, name: str) -> bytes | None:
    try:
        with archive.open(str(PurePosixPath(entry.filename).with_name(name))) as member:
            return member.read(MAX_RECORD_BYTES)
    except (KeyError, *_ERRORS):
        return None
