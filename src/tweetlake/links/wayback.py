"""Asking the Wayback Machine for the capture nearest to a time, and fetching it.

The `wayback` library cannot ask for the nearest capture, and blocks, so only its rates are taken over.
"""

import asyncio
import re
import time
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any

import aiohttp
from yarl import URL

from tweetlake.errors import NetworkError
from tweetlake.links.addresses import from_bytes, lost_page, with_scheme, without_tracking
from tweetlake.links.requests import Reply, content_of, get
from tweetlake.text.times import pause_asked

ROOT = "https://web.archive.org"
# Requests a minute: four fifths of the service's limits.
SEARCH_RATE, REPLAY_RATE = 24, 480
_STAMP = "%Y%m%d%H%M%S"
_EXCLUDED = re.compile("AdministrativeAccessControlException|RobotAccessControlException|Blocked Site Error")
_ROW = re.compile(r"\S+ (\d{14}) (.+?) (\S+) (\S+) \S+ \S+")
_CDX_BYTES = 4 << 20
_PAUSE_SECONDS, _MOST_PAUSES, _MOST_FAILURES = 60, 5, 10


class WaybackError(Exception):
    """The service gave no usable answer."""


class Wayback:
    def __init__(self, session: aiohttp.ClientSession, root: str, rates: tuple[float, float], deadline: float) -> None:
        """Sets up the client. `rates` are the searches and the replays allowed in a minute."""
        self._session, self._root, self._rates, self._deadline = session, root.rstrip("/"), rates, deadline
        self._rate_locks, self._next_starts, self._paused_until = [asyncio.Lock(), asyncio.Lock()], [0.0, 0.0], 0.0
        self._pauses = self._failures = 0

    async def capture(self, posted: str, chain: list[str] | None, near: datetime | None) -> dict[str, Any]:
        """Finds a link's nearest capture, as a row of the table of captures. Where it led, if known, is tried first."""
        row: dict[str, Any] = {"url": posted, "archived": "no", "inexact": False}
        try:
            first = with_scheme(posted)
            target = (lost_page(chain) or chain[-1]) if chain else first
            exact = [target.partition("#")[0], without_tracking(target), without_tracking(first)]
            for url in dict.fromkeys([*exact, exact[1].partition("?")[0]]):
                if (found := await self._search(url, near or datetime.now(UTC))) == "excluded":
                    row["archived"] = "excluded" if url in exact else row["archived"]
                elif isinstance(found, tuple):
                    row["snapshot_url"] = f"{self._root}/web/{found[1]}/{found[2]}"
                    return row | ({"archived": "yes", "snapshot_at": found[0]} if url in exact else {"inexact": True})
        except (WaybackError, ValueError) as error:
            return row | {"archived": "unknown", "problem": str(error)}
        return row

    async def replay(self, snapshot_url: str, most_bytes: int) -> Reply:
        """The capture as it was served, without the Wayback Machine's changes."""
        url = URL(re.sub(r"^.*?/web/(\d{14})/", lambda match: f"{self._root}/web/{match[1]}id_/", snapshot_url))
        for _ in range(10):
            reply = await self._get(url, most_bytes, is_replay=True)
            if not (300 <= reply.status < 400 and "Location" in reply.headers):
                return reply
            # Only the service itself is trusted to be at a private address.
            if (
                url := url.join(URL(from_bytes(reply.headers["Location"].encode(errors="surrogateescape"))))
            ).origin() != URL(self._root).origin():
                break
        raise WaybackError("its capture redirects out of the Wayback Machine, or goes round")

    async def _search(self, url: str, near: datetime) -> tuple[datetime, str, str] | str | None:
        # A revisit has the status `-`.
        query = {
            "url": url,
            "closest": near.strftime(_STAMP),
            "sort": "closest",
            "limit": "100",
            "filter": "statuscode:(2..|-)",
        }
        reply = await self._get(URL(f"{self._root}/cdx/search/cdx").with_query(query), _CDX_BYTES, is_replay=False)
        text = content_of(reply.body, _CDX_BYTES).decode(errors="replace")
        if reply.status != 200:
            if reply.status == 403 and _EXCLUDED.search(
                text + reply.headers.get("X-Archive-Wayback-Runtime-Error", "")
            ):
                return "excluded"
            raise WaybackError(f"the Wayback Machine answered {reply.status}")
        captures = read_captures(text)
        if not captures and reply.is_cut:
            raise WaybackError("the Wayback Machine's answer was cut short")
        return min(captures, key=lambda capture: abs(capture[0] - near), default=None)

    async def _get(self, url: URL, most_bytes: int, is_replay: bool) -> Reply:
        while True:
            await self._wait(is_replay)
            try:
                async with asyncio.timeout(self._deadline):
                    reply = await get(self._session, url, most_bytes, any_type=True, reads_errors=True)
            except (aiohttp.ClientError, OSError) as error:
                self._failures += 1
                if self._failures >= _MOST_FAILURES:
                    raise NetworkError(
                        f"{self._root} does not answer. What was found is kept. "
                        f"Run the command again later, with --retry."
                    ) from error
                raise WaybackError(f"the Wayback Machine did not answer ({type(error).__name__})") from error
            self._failures = 0
            # With this header, the 429 is an archived response of the site, not the Wayback Machine's limit.
            if reply.status != 429 or "Memento-Datetime" in reply.headers:
                self._pauses = 0
                return reply
            self._pauses += time.monotonic() > self._paused_until
            if self._pauses > _MOST_PAUSES:
                raise NetworkError(
                    f"{self._root} keeps asking for a pause. What was found is kept. "
                    f"Run the command again later, with a lower --rate."
                )
            self._paused_until = max(
                self._paused_until, time.monotonic() + pause_asked(reply.headers.get("Retry-After", ""), _PAUSE_SECONDS)
            )

    async def _wait(self, is_replay: bool) -> None:
        async with self._rate_locks[is_replay]:
            while (wait := max(self._next_starts[is_replay], self._paused_until) - time.monotonic()) > 0:
                await asyncio.sleep(wait)
            self._next_starts[is_replay] = time.monotonic() + 60 / self._rates[is_replay]


def read_captures(text: str) -> list[tuple[datetime, str, str]]:
    """The time, timestamp and address of each capture that holds a page."""
    lines = [line for line in text.partition("\n\n")[0].splitlines() if line.strip() not in ("", "[]")]
    rows = [row for line in lines if (row := _ROW.fullmatch(line.strip()))]
    if lines and not rows:
        raise WaybackError("the Wayback Machine's answer is not a list of captures")
    captures = []
    for stamp, original, _, status in (row.groups() for row in rows):
        # A month or day of 00 was put in by mistake, and pushed the seconds out.
        mended = re.sub(r"^(\d{4}(?:\d\d)??)00(\d+)$", r"\1\g<2>00", stamp)
        with suppress(ValueError):
            if status[0] in "2-":
                captures.append((datetime.strptime(mended, _STAMP).replace(tzinfo=UTC), stamp, original))
    return captures
