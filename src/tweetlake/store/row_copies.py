"""Derived copies of segments, without the source records, from which a single post is cheap to read.

Parquet gives nothing less than a row group. A copy is a table of entries, and then small Arrow batches, each compressed
alone. Since a segment never changes, its copy cannot be out of date, and it goes when the segment goes.
"""

import os
import struct
from collections.abc import Callable, Container, Iterator
from contextlib import suppress
from itertools import groupby
from pathlib import Path

import pyarrow as pa
from isal.isal_zlib import crc32

from tweetlake.model.post import SCHEMA, SOURCE_RECORD
from tweetlake.runtime.arrays import Ints
from tweetlake.store.files import completing
from tweetlake.store.folder import Folder
from tweetlake.store.head import read_head
from tweetlake.store.segments import posts_in, row_groups

COPIED = pa.schema([column for column in SCHEMA if column.name not in SOURCE_RECORD])
# The segment's name is the suffix, which an unfinished copy has too.
_STEM = "rows"
# Twice as many would save a thirteenth of the bytes, and make a page a third slower.
_BLOCK_POSTS = 64
# A block's offset, its size, its size when unpacked, and its checksum.
_ENTRY = struct.Struct("<QIII")
# Part of each checksum, so that a copy with other columns counts as damaged.
_LAYOUT = crc32(f"{_BLOCK_POSTS} {COPIED.names} {COPIED.types}".encode())


def read_copy(folder: Folder, segment: str, positions: Ints) -> list[pa.RecordBatch] | None:
    """The posts at ascending positions, one in each batch, or None without a sound copy. A damaged one is removed."""
    try:
        descriptor = os.open(path := f"{folder.row_copies}/{_STEM}.{segment}", os.O_RDONLY)
    except OSError:
        return None
    try:
        posts = []
        for number, wanted in groupby(positions.tolist(), lambda position: position // _BLOCK_POSTS):
            block = _read_block(descriptor, segment, number)
            posts += [block.slice(position % _BLOCK_POSTS, 1) for position in wanted]
        return posts
    except (OSError, ValueError, struct.error):
        with suppress(OSError):
            Path(path).unlink()
        return None
    finally:
        os.close(descriptor)


def write_copy(folder: Folder, segment: str, goes_on: Callable[[], bool] = lambda: True) -> None:
    """Copies a segment, unless that has been done. Raises OSError if it is dropped, or `goes_on` turns false."""
    if (path := folder.row_copies / f"{_STEM}.{segment}").exists():
        return
    folder.row_copies.mkdir(exist_ok=True)
    with completing(path) as partial, partial.open("wb") as file:
        # Checked once the file exists: a commit that drops the segment either shows here, or will remove the file.
        if segment not in read_head(folder).manifest.segments:
            raise InterruptedError
        file.seek(-(-posts_in(folder, segment) // _BLOCK_POSTS) * _ENTRY.size)
        codec, entries = pa.Codec("zstd", 3), []
        for number, block in enumerate(_blocks(folder, segment)):
            if not goes_on():
                raise InterruptedError
            packed = codec.compress(plain := block.serialize(), asbytes=True)
            checksum = _checksum(segment, number, len(plain), packed)
            entries.append(_ENTRY.pack(file.tell(), len(packed), len(plain), checksum))
            file.write(packed)
        file.seek(0)
        file.writelines(entries)


def remove_unused_copies(folder: Folder, segments: Container[str]) -> None:
    """Removes the copies, finished or not, of all but these segments."""
    for path in folder.row_copies.glob("*"):
        if path.suffix[1:] not in segments:
            path.unlink(missing_ok=True)
            # An unfinished one may have been finished since the folder was listed.
            path.with_stem(_STEM).unlink(missing_ok=True)


def _blocks(folder: Folder, segment: str) -> Iterator[pa.RecordBatch]:
    rest = COPIED.empty_table()
    for group in row_groups(folder, segment):
        posts = pa.concat_tables([rest, group.read(COPIED.names).cast(COPIED)]).combine_chunks()
        in_full_blocks = len(posts) - len(posts) % _BLOCK_POSTS
        if in_full_blocks:
            yield from posts.slice(0, in_full_blocks).to_batches(_BLOCK_POSTS)
        rest = posts.slice(in_full_blocks)
    if len(rest):
        yield from rest.to_batches()


def _read_block(descriptor: int, segment: str, number: int) -> pa.RecordBatch:
    offset, size, plain_size, checksum = _ENTRY.unpack(os.pread(descriptor, _ENTRY.size, number * _ENTRY.size))
    if offset + size > os.fstat(descriptor).st_size:
        raise ValueError("the block lies outside the file")
    if checksum != _checksum(segment, number, plain_size, packed := os.pread(descriptor, size, offset)):
        raise ValueError("the block does not match its checksum")
    return pa.ipc.read_record_batch(pa.decompress(packed, plain_size, "zstd"), COPIED)


def _checksum(segment: str, number: int, plain_size: int, packed: bytes) -> int:
    return crc32(packed, crc32(f"{segment} {number} {plain_size}".encode(), _LAYOUT))
