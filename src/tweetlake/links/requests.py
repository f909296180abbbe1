"""One HTTP request, without following redirects, to an address that was checked when it was connected to."""

import errno
import socket
import zlib
from collections.abc import Mapping
from importlib.metadata import version
from typing import Any, NamedTuple

import aiohttp
from yarl import URL

from tweetlake.links.addresses import is_public

REFUSAL = "it is not a public address"
# t.co gives browsers a page and others a redirect, so this does not pose as one.
_HEADERS = {"User-Agent": f"tweetlake/{version('tweetlake')} (link checker)", "Accept-Encoding": "gzip"}
_UNREAD = ("image/", "video/", "audio/", "application/pdf", "application/zip")


class Reply(NamedTuple):
    url: str
    status: int
    reason: str
    headers: Mapping[str, str]
    raw_headers: tuple[tuple[bytes, bytes], ...]
    cookies: Any
    # As it was sent, apart from the chunking.
    body: bytes
    is_cut: bool


def open_session(allow_private: bool) -> aiohttp.ClientSession:
    def checked_socket(address: Any) -> socket.socket:
        family, kind, protocol, _, (host, *_) = address
        if not allow_private and not is_public(host):
            raise OSError(errno.EACCES, REFUSAL)
        return socket.socket(family, kind, protocol)

    # A short keep-alive bounds the sockets that lie idle.
    connector = aiohttp.TCPConnector(
        limit=0,
        resolver=aiohttp.ThreadedResolver(),
        ttl_dns_cache=300,
        keepalive_timeout=1,
        socket_factory=checked_socket,
    )
    return aiohttp.ClientSession(
        connector=connector,
        headers=_HEADERS,
        cookie_jar=aiohttp.DummyCookieJar(),
        timeout=aiohttp.ClientTimeout(),
        auto_decompress=False,
        max_field_size=1 << 16,
    )


async def get(
    session: aiohttp.ClientSession,
    url: URL,
    most_bytes: int,
    any_type: bool,
    cookies: Any = None,
    reads_errors: bool = False,
) -> Reply:
    """Fetches a URL with GET, since some servers answer HEAD wrongly.

    Unless `any_type`, the body of a picture or the like is left unread.
    """
    async with session.get(url, allow_redirects=False, cookies=cookies) as response:
        body, is_cut = bytearray(), not any_type and response.content_type.startswith(_UNREAD)
        # The status says all that matters about an error or a redirect, however slowly its body comes.
        is_cut |= response.status >= 300 and not reads_errors and not response.content.is_eof()
        try:
            while not is_cut and (chunk := await response.content.readany()):
                body += chunk
                is_cut = len(body) > most_bytes
        except aiohttp.ClientPayloadError:
            is_cut = True
        head = response.reason or "", response.headers, response.raw_headers, response.cookies
        return Reply(str(url), response.status, *head, bytes(body[:most_bytes]), is_cut)


def content_of(body: bytes, most_bytes: int) -> bytes:
    """Decompresses a body, judging by its bytes and not by what its server says."""
    try:
        return zlib.decompressobj(47).decompress(body, most_bytes)
    except zlib.error:
        return body
