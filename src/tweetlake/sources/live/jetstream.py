"""Bluesky's Jetstream."""

import threading
import time
from collections.abc import Iterator
from dataclasses import dataclass
from urllib.parse import urlsplit

from tweetlake.errors import SourceError, UsageError
from tweetlake.formats.gap_notices import gap_record
from tweetlake.formats.json_values import Count, Shape, UnreadableError, decode_as
from tweetlake.formats.piece import MAX_RECORD_BYTES
from tweetlake.formats.read_options import ReadOptions
from tweetlake.sources.files import End, Read
from tweetlake.sources.live.reconnecting import Event, TryLaterError, forever
from tweetlake.text.times import pause_asked

DEFAULT_SERVER = "wss://jetstream2.us-east.bsky.network"
# The network is never this quiet, so the connection must have stalled.
STALL_SECONDS = 30.0
# A server replays from the event at the cursor. One that starts this much later has lost what came between.
_GAP_MICROSECONDS = 10_000_000
_WANTED = "wantedCollections=app.bsky.feed.post&wantedCollections=app.bsky.feed.repost"


class _Envelope(Shape):
    time_us: Count | None = None


@dataclass
class Jetstream:
    server: str
    stop: threading.Event
    # Positions are times, and so hold on any server.
    name = "bluesky"
    estimated_bytes = 0

    def __post_init__(self) -> None:
        address = urlsplit(self.server)
        if address.scheme not in ("ws", "wss") or not address.hostname or address.query:
            raise UsageError(f"--server takes a Jetstream's address, such as {DEFAULT_SERVER}.")

    def events(self, options: ReadOptions, cursor: str | None) -> Iterator[Read | End]:
        return forever(self.name, self._connect, cursor, self.stop)

    def _connect(self, cursor: str | None) -> Iterator[Event]:
        from websockets.exceptions import InvalidStatus, WebSocketException
        from websockets.sync.client import connect

        url = f"{self.server.rstrip('/').removesuffix('/subscribe')}/subscribe?{_WANTED}" + (
            f"&cursor={cursor}" if cursor else ""
        )
        seen = int(cursor or 0)
        try:
            # No pings: while a commit holds reading up, an answer would wait behind the events and come too late.
            with connect(url, max_size=MAX_RECORD_BYTES, max_queue=1024, ping_interval=None, close_timeout=1) as socket:
                is_first, heard = True, time.monotonic()
                while time.monotonic() - heard < STALL_SECONDS:
                    try:
                        message = socket.recv(timeout=0.2, decode=False)
                    except TimeoutError:
                        yield None, None
                        continue
                    moment = _time_of(message)
                    if moment and is_first and seen and moment - seen > _GAP_MICROSECONDS:
                        yield gap_record(seen, moment, "the server no longer had these events"), None
                    is_first = is_first and not moment
                    if not moment or moment > int(cursor or 0):
                        seen = max(seen, moment or 0)
                        yield message, str(seen) if seen else None
                    heard = time.monotonic()
        except InvalidStatus as error:
            status, wait = error.response.status_code, error.response.headers.get("Retry-After", "")
            if status in (400, 401, 403, 404):
                raise SourceError(f"was refused by its server, with status {status}. Check --server") from None
            raise TryLaterError(f"it answered {status}", pause_asked(wait, 0)) from None
        except (WebSocketException, OSError) as error:
            raise TryLaterError(str(error) or "it did not answer") from None
        raise TryLaterError(f"nothing came for {STALL_SECONDS:.0f} s")


def _time_of(message: bytes) -> int | None:
    try:
        return decode_as(_Envelope, message).time_us
    except UnreadableError:
        return None
