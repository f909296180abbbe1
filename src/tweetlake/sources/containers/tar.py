"""Tar files, read as a stream. Nothing is extracted to disk."""

import tarfile
from collections.abc import Iterator
from functools import partial

from tweetlake.errors import SourceError
from tweetlake.formats.chunks import CHUNK_BYTES, Chunks
from tweetlake.formats.piece import Piece
from tweetlake.formats.stream import Stream, chunks_of, damage_as_problem
from tweetlake.sources.containers.members import Member, split_members


class _Header(tarfile.TarInfo):
    @classmethod
    def frombuf(cls, buf: bytes | bytearray, encoding: str, errors: str) -> "_Header":
        # tarfile would take a missing or broken header for the archive's end.
        if len(buf) < tarfile.BLOCKSIZE or (any(buf) and not recognises(bytes(buf))):
            raise SourceError("is damaged or cut short: a tar header is missing")
        return super().frombuf(buf, encoding, errors)


def recognises(head: bytes) -> bool:
    return head[257:263] in (b"ustar\0", b"ustar ") and b"\0" in head[:257]


def split(stream: Stream) -> Iterator[Piece]:
    with (
        damage_as_problem("tar archive", tarfile.TarError),
        tarfile.open(fileobj=stream.reader(), mode="r|", bufsize=CHUNK_BYTES // 16, tarinfo=_Header) as archive,
    ):
        members = (Member(entry.name, partial(_chunks, stream, archive, entry)) for entry in archive if entry.isfile())
        yield from split_members(stream, members)


def _chunks(stream: Stream, archive: tarfile.TarFile, entry: tarfile.TarInfo) -> Chunks:
    if entry.issparse():
        stream.allowance.check(entry.size)
    with damage_as_problem("data", tarfile.TarError):
        if member := archive.extractfile(entry):
            yield from chunks_of(member)
