"""JSON lines on standard input, each handed on as soon as it is whole."""

import sys
from collections.abc import Iterator
from io import BufferedIOBase
from typing import cast

from tweetlake.formats.chunks import HashedFile
from tweetlake.formats.json.splitting import split_lines
from tweetlake.formats.read_options import ReadOptions
from tweetlake.sources.files import NO_FINGERPRINT, STANDARD_INPUT, End, Read


class StandardInput:
    name = STANDARD_INPUT
    estimated_bytes = 0

    def events(self, options: ReadOptions, cursor: str | None) -> Iterator[Read | End]:
        for piece in split_lines(HashedFile(cast(BufferedIOBase, sys.stdin.buffer)).chunks(), 0):
            yield Read(piece, NO_FINGERPRINT)
        yield End(NO_FINGERPRINT)
