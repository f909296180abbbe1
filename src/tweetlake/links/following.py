"""Following links to their ends: concurrently across hosts, and politely at each."""

import asyncio
import errno
import html
import re
import socket
import time
from collections import Counter, defaultdict
from collections.abc import Awaitable, Callable, Iterable
from contextlib import suppress
from typing import Any, NamedTuple

import aiohttp
from yarl import URL

from tweetlake.links.addresses import behind_warning, domain_of, from_bytes, is_public, lost_page, with_scheme
from tweetlake.links.requests import REFUSAL, Reply, content_of, get
from tweetlake.text.times import pause_asked

MAX_HOPS = 15
# A refresh stands in a page's head.
_HEAD_BYTES = 32 << 10
_SOCKETS, _OPEN_LINKS, _OPEN_HOSTS = 400, 20_000, 2_000
_STATES = {401: "blocked", 403: "blocked", 429: "blocked", 404: "gone", 410: "gone"}
_META = re.compile(rb"(?is)<!--.*?(?:-->|$)|<script.*?(?:</script|$)|<meta\s[^<>]*>")
_CONTENT = re.compile(rb"""(?is)content\s*=\s*(?:"([^"]*)"|'([^']*)'|([^\s>]+))""")
# A longer wait reloads a page that is meant to be read.
_REFRESH = re.compile(rb"""(?is)\s*(?:[0-9]|10)(?:\.[0-9]*)?\s*[;,]\s*(?:url\s*=\s*)?(['"]?)(.+?)\1\s*""")
_LONGEST_PAUSE = 10


class Limits(NamedTuple):
    deadline: float
    per_host: int
    delay: float


class Followed(NamedTuple):
    # For the table of links, without the time.
    row: dict[str, Any]
    reply: Reply | None
    # Whether a fault in our network would look the same.
    is_doubtful: bool


class _Host:
    def __init__(self, limits: Limits) -> None:
        self.places, self._delay, self.next_start = asyncio.Semaphore(limits.per_host), limits.delay, 0.0

    async def wait_for_start(self) -> None:
        while (wait := self.next_start - time.monotonic()) > 0:
            await asyncio.sleep(wait)
        self.next_start = time.monotonic() + self._delay


class Follower:
    def __init__(self, session: aiohttp.ClientSession, limits: Limits, page_bytes: int = 0) -> None:
        """Sets up following. With `page_bytes`, the last reply holds that much of any body."""
        self._session, self._limits, self._page_bytes = session, limits, page_bytes
        self._hosts: dict[object, _Host] = defaultdict(lambda: _Host(limits))
        self._sockets = asyncio.Semaphore(_SOCKETS)

    async def each(
        self, urls: Iterable[str], take: Callable[[Followed], Awaitable[None]], most_open: int = _OPEN_LINKS
    ) -> None:
        """Follows each URL and passes the result to `take`.

        A link starts when its first host has room, and gives that place up before it queues at the next.
        """
        by_host: dict[object, list[str]] = defaultdict(list)
        for url in urls:
            by_host[_host_of(with_scheme(url))].append(url)
        queues, open_links = iter(sorted(by_host.values(), key=len, reverse=True)), asyncio.Semaphore(most_open)

        async def one(url: str, has_left: asyncio.Semaphore) -> None:
            await take(await self.follow(url, has_left.release))
            open_links.release()

        async def feed(tasks: asyncio.TaskGroup) -> None:
            for queue in queues:
                at_first_host = asyncio.Semaphore(self._limits.per_host)
                for url in queue:
                    await at_first_host.acquire()
                    await open_links.acquire()
                    tasks.create_task(one(url, at_first_host))

        async with asyncio.TaskGroup() as tasks:
            for _ in range(min(_OPEN_HOSTS, len(by_host))):
                tasks.create_task(feed(tasks))

    async def follow(self, posted: str, leave_first_host: Callable[[], None] = lambda: None) -> Followed:
        chain, visits, time_left, jar, reply = [with_scheme(posted)], Counter[str](), self._limits.deadline, None, None

        def ended(state: str, problem: str | None = None, is_doubtful: bool = False) -> Followed:
            if len(chain) == 1:
                leave_first_host()
            row = {"url": posted, "final_url": chain[-1], "final_domain": domain_of(chain[-1]), "state": state}
            row |= {"status": reply and reply.status, "hops": len(chain) - 1, "chain": chain, "problem": problem}  # type: ignore[dict-item]
            return Followed(row, reply, is_doubtful)

        while True:
            try:
                reply, url = None, URL(chain[-1])
                if url.scheme not in ("http", "https"):
                    return ended("refused", "it is not an http or https address")
                if not (following := behind_warning(chain[-1])):
                    reply, seconds = await self._request(url, time_left, jar and jar.filter_cookies(url))
                    time_left -= seconds
                    following = _next_address(reply)
                following = following and str(url.join(URL(following)))
            except (aiohttp.ClientError, OSError, ValueError) as error:
                return ended(*_failure(error, chain[-1]))
            if not following or (
                reply and reply.status < 300 and following.partition("#")[0] == str(url.with_fragment(None))
            ):
                assert reply
                is_live = 200 <= reply.status < 300
                return ended(
                    ("home-page" if lost_page(chain) else "live") if is_live else _STATES.get(reply.status, "error")
                )
            if reply and reply.cookies:
                # Some sites send a visitor round once to set a cookie.
                jar = jar or aiohttp.CookieJar(unsafe=True)
                jar.update_cookies(reply.cookies, url)
            visits[str(url)] += 1
            if visits[following] > (jar is not None) or len(chain) > MAX_HOPS:
                return ended("loop", f"it goes round, or has more than {MAX_HOPS} hops")
            if len(chain) == 1:
                leave_first_host()
            chain.append(following)

    async def _request(self, url: URL, seconds: float, cookies: Any) -> tuple[Reply, float]:
        """Makes one request and times it. Waiting for the host to have room does not count against the deadline."""
        host = self._hosts[_host_of(str(url))]
        async with host.places:
            await host.wait_for_start()
            async with self._sockets, asyncio.timeout(seconds):
                started = time.monotonic()
                reply = await get(self._session, url, self._page_bytes or _HEAD_BYTES, bool(self._page_bytes), cookies)
            if reply.status == 429:
                host.next_start = time.monotonic() + pause_asked(
                    reply.headers.get("Retry-After", ""), 1, _LONGEST_PAUSE
                )
        return reply, time.monotonic() - started


def _host_of(url: str) -> str:
    return re.split(r"[/?#]", url.partition("//")[2], maxsplit=1)[0].rpartition("@")[2].lower()


def _next_address(reply: Reply) -> str | None:
    headers = {name.lower(): value for name, value in reply.raw_headers}
    if 300 <= reply.status < 400:
        return from_bytes(headers.get(b"location", b"")) or None
    if not 200 <= reply.status < 300:
        return None
    if refresh := _REFRESH.fullmatch(headers.get(b"refresh", b"")):
        return from_bytes(refresh[2])
    is_page = b"html" in headers.get(b"content-type", b"html").lower()
    for tag in _META.findall(content_of(reply.body, _HEAD_BYTES)[:_HEAD_BYTES]) if is_page else ():
        if re.match(rb"""(?is)<meta.*http-equiv\s*=\s*["']?refresh""", tag) and (content := _CONTENT.search(tag)):
            # Only whole references, since `&copy=1` is a parameter.
            written = re.sub(
                rb"&#?\w+;", lambda match: html.unescape(match[0].decode()).encode(), b"".join(content.groups(b""))
            )
            if refresh := _REFRESH.fullmatch(written):
                return from_bytes(refresh[2])
    return None


def _failure(error: Exception, url: str) -> tuple[str, str, bool]:
    """Describes an error: the link's state, the problem, and whether a fault in our network would look the same."""
    cause = getattr(error, "os_error", error)
    is_remote = domain_of(url) != "localhost"
    with suppress(ValueError):
        is_remote = is_public(domain_of(url) or "")
    if isinstance(error, TimeoutError):
        return "timeout", "it passed the deadline", is_remote
    if REFUSAL in str(cause) or "canonical IPv4" in str(error):
        return "refused", REFUSAL, False
    if isinstance(error, aiohttp.ClientConnectorDNSError) and getattr(cause, "errno", None) != socket.EAI_AGAIN:
        return "no-host", "its host has no address", True
    is_unanswered = isinstance(error, aiohttp.ClientOSError) and not isinstance(error, aiohttp.ClientSSLError)
    is_unanswered &= getattr(cause, "errno", None) not in (errno.ECONNREFUSED, errno.ECONNRESET)
    problem = ascii(f"{type(cause).__name__}: {cause}")[1:-1][:200]
    return "error", problem, is_remote and is_unanswered
