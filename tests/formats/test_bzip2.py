"""Unpacking bzip2 block by block must give what the standard library gives, and must miss no damage."""

import bz2
from random import Random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tweetlake.errors import SourceError
from tweetlake.formats import bzip2
from tweetlake.formats.chunks import until_break

CONTENT = bytes(Random(1).choices(b"abcdefg \n", k=900_000))
# At this level a block holds 100,000 bytes.
PACKED = bz2.compress(CONTENT, 1)


def unpacked(packed, size=50_000):
    errors = []
    chunks = (packed[start : start + size] for start in range(0, len(packed), size))
    return b"".join(until_break(bzip2.unpack(chunks, 70_000), errors)), "".join(map(str, errors))


@pytest.mark.parametrize("size", [7, 4099, 10**7])
def test_streams_may_be_joined_empty_or_padded(size):
    packed = PACKED + bz2.compress(b"") + bz2.compress(b"x" * 5_000_000) + bytes(40) + bz2.compress(b"end") + bytes(999)
    assert unpacked(packed, size) == (CONTENT + b"x" * 5_000_000 + b"end", "")


@settings(max_examples=40, deadline=None)
@given(st.integers(3, len(PACKED) - 1) | st.integers(len(PACKED) - 14, len(PACKED) - 1))
def test_a_cut_file_gives_its_whole_blocks(size):
    content, error = unpacked(PACKED[:size])
    unpacker = bz2.BZ2Decompressor()
    expected = unpacker.decompress(PACKED[: size - 1]) + b"".join(iter(lambda: unpacker.decompress(b""), b""))
    assert content.startswith(expected) and CONTENT.startswith(content) and "cut short" in error


@settings(max_examples=40, deadline=None)
@given(st.integers(4, len(PACKED) - 2) | st.integers(4, 14) | st.integers(len(PACKED) - 12, len(PACKED) - 2))
def test_a_changed_byte_is_noticed(place):
    content, error = unpacked(PACKED[:place] + bytes([PACKED[place] ^ 0xFF]) + PACKED[place + 1 :])
    assert CONTENT.startswith(content) and error


def test_a_missing_block_and_other_data_are_noticed(monkeypatch):
    assert unpacked(PACKED + b"other data, and more") == (CONTENT, unpacked(b"BZh9 not packed at all")[1])
    spans = list(bzip2._spans(iter([PACKED])))
    monkeypatch.setattr(bzip2, "_spans", lambda chunks: iter(spans[:2] + spans[3:]))
    with pytest.raises(SourceError, match="wrong checksum"):
        list(bzip2.unpack(iter([]), 1000))


@pytest.mark.parametrize("mark", [bzip2._BLOCK, bzip2._END])
def test_data_that_looks_like_a_mark_is_passed_over(mark, monkeypatch):
    marks = bzip2._marks
    monkeypatch.setattr(bzip2, "_marks", lambda *given: sorted([*marks(*given), (500_003, mark)]))
    assert unpacked(PACKED, 10**7) == (CONTENT, "")
