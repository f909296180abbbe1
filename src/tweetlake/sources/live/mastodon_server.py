"""A Mastodon server's public or hashtag timeline: streamed if there is a token, and otherwise polled."""

import os
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from email.message import Message
from http.client import HTTPException, HTTPResponse
from urllib.error import HTTPError
from urllib.parse import quote, urlencode, urlsplit
from urllib.request import Request, urlopen

import msgspec

from tweetlake.errors import SourceError, UsageError
from tweetlake.formats.json_values import UnreadableError, decode_as, dig, id_text, parse, text_at
from tweetlake.formats.piece import MAX_RECORD_BYTES
from tweetlake.formats.read_options import ReadOptions
from tweetlake.sources.files import End, Read
from tweetlake.sources.live.reconnecting import Event, TryLaterError, forever
from tweetlake.text.times import parse_time, pause_asked

TOKEN_VARIABLE = "TWEETLAKE_MASTODON_TOKEN"
# Two thirds of the 300 requests in five minutes that servers allow.
POLL_SECONDS = 1.5
# A stream sends a heartbeat well within this.
STALL_SECONDS = 45.0
_PAGE = 40


@dataclass
class MastodonServer:
    server: str
    tag: str | None
    stop: threading.Event
    estimated_bytes = 0

    def __post_init__(self) -> None:
        address = urlsplit(self.server if "://" in self.server else f"https://{self.server}")
        if address.scheme not in ("http", "https") or not address.hostname or address.username:
            raise UsageError("--server takes a Mastodon server's address, such as https://mastodon.example.")
        self.server, self.tag = f"{address.scheme}://{address.netloc}", self.tag and self.tag.lstrip("#")
        self._token = os.environ.get(TOKEN_VARIABLE, "").strip()
        self._resume_at = 0.0

    @property
    def name(self) -> str:
        return f"{self.server}/tags/{self.tag}" if self.tag else self.server

    def events(self, options: ReadOptions, cursor: str | None) -> Iterator[Read | End]:
        return forever(self.name, self._stream if self._token else self._poll, cursor, self.stop)

    def _poll(self, cursor: str | None) -> Iterator[Event]:
        while not self.stop.is_set():
            for line, position in self._catch_up(cursor):
                cursor = position or cursor
                yield line, cursor
            self.stop.wait(POLL_SECONDS)

    def _catch_up(self, cursor: str | None) -> Iterator[Event]:
        """Pages forward with `min_id`. `since_id` would give the newest page, and leave a gap."""
        timeline = f"tag/{quote(self.tag, safe='')}" if self.tag else "public"
        while not self.stop.is_set():
            query = urlencode({"limit": _PAGE} | ({"min_id": cursor} if cursor else {}))
            with self._get(f"{self.server}/api/v1/timelines/{timeline}?{query}") as response:
                statuses = [bytes(status) for status in decode_as(list[msgspec.Raw], response.read(MAX_RECORD_BYTES))]
            before = cursor
            for status in reversed(statuses):
                cursor = _later(cursor, status)
                yield status, cursor
            yield None, cursor
            # A page may be short though more follow. The next poll finds those, but a stream would pass them over.
            if cursor == before or (len(statuses) < _PAGE // 2 and not self._token):
                return

    def _stream(self, cursor: str | None) -> Iterator[Event]:
        with self._get(f"{self.server}/api/v2/instance") as response:
            host = text_at(parse(response.read(MAX_RECORD_BYTES)), "configuration", "urls", "streaming") or self.server
        address = urlsplit(host)
        # The token goes out unencrypted only if the user gave an `http:` address.
        scheme = "http" if address.scheme in ("ws", "http") and self.server.startswith("http:") else "https"
        path = f"hashtag?{urlencode({'tag': self.tag})}" if self.tag else "public"
        # The stream is opened before catching up, so that nothing falls between the two.
        with self._get(f"{scheme}://{address.netloc}/api/v1/streaming/{path}") as response:
            for line, position in self._catch_up(cursor):
                cursor = position or cursor
                yield line, cursor
            event = ""
            while (line := response.readline(MAX_RECORD_BYTES)).endswith(b"\n"):
                field, _, value = line.rstrip(b"\r\n").partition(b":")
                if field == b"event":
                    event = value.strip().decode(errors="replace")
                elif field == b"data":
                    data = value.removeprefix(b" ")
                    cursor = _later(cursor, data) if event == "update" else cursor
                    frame = {"event": event, "payload": data.decode(errors="replace")}
                    yield msgspec.json.encode(frame), cursor
                else:
                    yield None, cursor

    @contextmanager
    def _get(self, url: str) -> Iterator[HTTPResponse]:
        self.stop.wait(max(0, self._resume_at - time.time()))
        request = Request(url, headers={"User-Agent": "tweetlake"})
        if self._token:
            request.add_unredirected_header("Authorization", f"Bearer {self._token}")
        try:
            with urlopen(request, timeout=STALL_SECONDS) as response:
                if response.headers.get("X-RateLimit-Remaining") == "0":
                    self._resume_at = time.time() + _pause(response.headers)
                yield response
        except HTTPError as error:
            if error.code in (401, 403, 404, 422):
                raise SourceError(
                    f"was refused with status {error.code}. Check --server, and the token in ${TOKEN_VARIABLE}"
                ) from None
            raise TryLaterError(
                f"it answered {error.code}", _pause(error.headers) if error.code == 429 else 0
            ) from None
        except (OSError, HTTPException, UnreadableError) as error:
            raise TryLaterError(str(error) or "it did not answer") from None


def _later(cursor: str | None, status: bytes) -> str | None:
    """The later of the cursor and a status's id. Ids are opaque, but sort by length and then as text."""
    try:
        found = id_text(dig(parse(status), "id"))
    except UnreadableError:
        return cursor
    return max(filter(None, (cursor, found)), key=lambda text: (len(text), text), default=None)


def _pause(headers: Message) -> float:
    reset = parse_time(headers.get("X-RateLimit-Reset", ""))
    return pause_asked(headers.get("Retry-After", ""), reset.timestamp() - time.time() if reset else 60)
