"""The web page's files, held in memory."""

import zlib
from functools import partial
from mimetypes import MimeTypes
from pathlib import Path
from typing import Any

from granian.rsgi import Scope

_FOLDER = Path(__file__).parent / "static"
_ON_DEMAND = ("cytoscape.js", "leaflet.js")
_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
    "form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
)


def page_routes() -> dict[str, Any]:
    # The system's own table of types is not asked, since some call JavaScript plain text.
    types = MimeTypes()
    routes = {}
    # A browser would otherwise find each level of imports only after it had read the one before.
    modules = (path.relative_to(_FOLDER).as_posix() for path in _FOLDER.rglob("*.js") if path.name not in _ON_DEMAND)
    preloads = "".join(f'<link rel="modulepreload" href="/page/{name}">' for name in modules).encode()
    for path in _FOLDER.rglob("*.*"):
        body = path.read_bytes().replace(b"<!-- preloads -->", preloads)
        headers = {
            "content-type": f"{types.guess_type(path.name)[0]}; charset=utf-8",
            "content-security-policy": _POLICY,
            "x-content-type-options": "nosniff",
            # The address holds the query, which is no business of a site that a post links to.
            "referrer-policy": "no-referrer",
            "x-dns-prefetch-control": "off",
            "cache-control": "no-cache",
            "etag": f'"{zlib.crc32(body):x}"',
        }
        address = "/" if path.name == "index.html" else f"/page/{path.relative_to(_FOLDER).as_posix()}"
        routes[address] = partial(_send, body, headers)
    return routes


def _send(body: bytes, headers: dict[str, str], scope: Scope, reply: Any) -> None:
    is_known = scope.headers.get("if-none-match") == headers["etag"]
    reply.write_bytes(304 if is_known else 200, list(headers.items()), b"" if is_known else body)
