"""What live sources share: gathering events into pieces, and connecting again after a failure."""

import random
import threading
import time
import warnings
from collections.abc import Callable, Iterator

from tweetlake.errors import LoadWarning
from tweetlake.formats.chunks import CHUNK_BYTES
from tweetlake.formats.json.records import decode_lines
from tweetlake.formats.piece import Piece
from tweetlake.sources.files import NO_FINGERPRINT, End, Read

FIRST_WAIT_SECONDS = 1.0
_LONGEST_WAIT_SECONDS = 120.0
# A connection that lasted this long was healthy, so the wait before reconnecting starts short again.
_HEALTHY_SECONDS = 60
_GATHER_SECONDS = 0.2

# A line of JSON, and the position after it. None for the line flushes the events gathered so far.
Event = tuple[bytes | None, str | None]


class TryLaterError(Exception):
    def __init__(self, reason: str, seconds: float = 0) -> None:
        super().__init__(reason)
        self.seconds = seconds


def forever(
    name: str, connect: Callable[[str | None], Iterator[Event]], cursor: str | None, stop: threading.Event
) -> Iterator[Read | End]:
    """Gathers a live source's events into pieces, and reconnects after each failure.

    `connect` gives the events after a position, and raises TryLaterError when its connection fails.
    """
    wait = FIRST_WAIT_SECONDS
    while not stop.is_set():
        lines: list[bytes] = []
        size, failure = 0, TryLaterError("it hung up")
        connected = gathered = time.monotonic()
        try:
            for line, position in connect(cursor):
                if line is not None:
                    # In JSON, a line break can only be space between values.
                    lines.append(line.replace(b"\n", b" "))
                    size += len(line)
                cursor = position or cursor
                if line is None or size >= CHUNK_BYTES or time.monotonic() - gathered > _GATHER_SECONDS:
                    yield from _piece(lines, cursor)
                    lines, size, gathered = [], 0, time.monotonic()
                    if stop.is_set():
                        break
        except TryLaterError as error:
            failure = error
        yield from _piece(lines, cursor)
        if stop.is_set():
            break
        wait = FIRST_WAIT_SECONDS if time.monotonic() - connected > _HEALTHY_SECONDS else wait
        seconds = max(failure.seconds, wait * random.uniform(1, 1.25))
        warnings.warn(f"{name}: {failure}. Connecting again in {seconds:.0f} s.", LoadWarning, stacklevel=1)
        stop.wait(seconds)
        wait = min(wait * 2, _LONGEST_WAIT_SECONDS)
    yield End(NO_FINGERPRINT)


def _piece(lines: list[bytes], cursor: str | None) -> Iterator[Read]:
    if lines:
        yield Read(Piece(decode_lines, b"\n".join([*lines, b""]), None), NO_FINGERPRINT, cursor)
