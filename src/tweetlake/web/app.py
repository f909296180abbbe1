"""Routing requests, and turning answers and errors into replies. It speaks granian's RSGI, on threads."""

import json
import traceback
from collections.abc import Callable
from functools import partial
from typing import Any
from urllib.parse import parse_qsl, urlencode

from granian.rsgi import RSGIProtocolClosed, Scope

from tweetlake.errors import QueryError, TweetlakeError, UsageError, suggest
from tweetlake.web.access import has_token, names_loopback
from tweetlake.web.answering import Answerer
from tweetlake.web.explaining import explained
from tweetlake.web.openapi import description
from tweetlake.web.page import page_routes
from tweetlake.web.parameters import ParameterReader, check_cost
from tweetlake.web.plain import Plain
from tweetlake.web.pool import BusyError, Pool
from tweetlake.web.questions import MEDIA_TYPES, OVERVIEW, PARAMETERS, PLAIN, SERVED
from tweetlake.web.settings import Settings

Headers = list[tuple[str, str]]


def _headers(media_type: str) -> Headers:
    # Replies hold strangers' text, which no browser may take for a page.
    return [("content-type", media_type), ("x-content-type-options", "nosniff")]


_TEXT, _JSON = _headers("text/plain; charset=utf-8"), _headers("application/json")


class App:
    def __init__(self, settings: Settings) -> None:
        self._token, self._team = settings.token, f"{settings.team}\n".encode()
        self._pool = Pool(partial(Answerer, settings.lake.location, settings.show_deleted), settings.time_limit)
        plain = Plain(settings)
        described = json.dumps(description(bool(settings.token))).encode()
        self._routes: dict[str, Callable[[Scope, Any], None]] = {
            **page_routes(),
            "/health": lambda scope, reply: reply.write_bytes(200, _TEXT, b"ok\n"),
            "/q2": partial(self._plain, plain.q2, ParameterReader(PLAIN["/q2"]), b"INVALID"),
            "/q3": partial(self._plain, plain.q3, ParameterReader(PLAIN["/q3"]), b""),
            **dict.fromkeys(
                ("/openapi.json", "/api/openapi.json"), lambda scope, reply: reply.write_bytes(200, _JSON, described)
            ),
            **{
                f"/api/{name}": partial(self._question, name, ParameterReader(known))
                for name, known in PARAMETERS.items()
            },
        }

    def __call__(self, scope: Scope, reply: Any) -> None:
        if self._token:
            if not has_token(scope.headers.get("authorization", ""), self._token):
                challenge = [("www-authenticate", 'Basic realm="tweetlake"')]
                return _fail(reply, 401, "Send the server's token, as `Authorization: Bearer TOKEN`.", challenge)
        elif not names_loopback(scope.headers.get("host") or scope.authority or ""):
            return _fail(
                reply, 403, "The Host header must name this machine. For another name, start the server with a token."
            )
        if (route := self._routes.get(scope.path)) is None:
            return _fail(reply, 404, f"There is nothing at this address. {suggest(scope.path[:80], self._routes)}")
        if scope.method not in ("GET", "HEAD"):
            return _fail(reply, 405, "The service only reads. Use GET.", [("allow", "GET, HEAD")])
        try:
            return route(scope, reply)
        except UsageError as error:
            return _fail(reply, 400, str(error), position=error.position if isinstance(error, QueryError) else None)
        except BusyError as error:
            return _fail(reply, 503, str(error), [("retry-after", "5")])
        except _BrokenOff:
            return None
        except Exception as error:
            traceback.print_exc()
            return _fail(
                reply, 500, str(error) if isinstance(error, TweetlakeError) else "The server failed. Its log says why."
            )

    def _plain(
        self, answer: Callable[..., bytes], read: ParameterReader, invalid: bytes, scope: Scope, reply: Any
    ) -> None:
        try:
            body = answer(**read(scope.query_string))
        except UsageError as error:
            # The body has a fixed form, so the cause goes into a header.
            reply.write_bytes(400, [*_TEXT, ("x-error", _for_a_header(str(error)))], self._team + invalid)
        else:
            reply.write_bytes(200, _TEXT, self._team + body)

    def _question(self, name: str, read: ParameterReader, scope: Scope, reply: Any) -> None:
        given = read(scope.query_string)
        if given.pop("explain", False):
            reply.write_bytes(200, _JSON, json.dumps([explained(name, given)]).encode())
            return None
        check_cost(given, tolerates_faults=name == OVERVIEW)
        form, exact = given.pop("format", "jsonl" if name == "export" else "json"), given.pop("exact", False)
        is_download = given.pop("download", False) or form != "json" or name == "export"
        with self._pool.answerer(is_download) as call:

            def answer(method: str, *arguments: Any) -> tuple[Any, Headers]:
                result, warned = call("answer", method, name, given, *arguments)
                return result, [("x-warning", _for_a_header(" ".join(warned)))] if warned else []

            if name in SERVED and form in SERVED[name].documents:
                document, warning = answer("document", form)
                reply.write_bytes(200, _attachment(name, form) + warning, document)
                return None
            if is_download:
                chunk, warning = answer("start_download", form, exact)
                return _stream(reply, _attachment(name, form) + warning, chunk, call)
            (body, following), warning = answer("page")
        links: Headers = []
        if following:
            kept = [pair for pair in parse_qsl(scope.query_string, keep_blank_values=True) if pair[0] not in following]
            links = [("link", f'<{scope.path}?{urlencode([*kept, *following.items()])}>; rel="next"')]
        reply.write_bytes(200, _JSON + links + warning, body)
        return None


def _for_a_header(message: str) -> str:
    return ascii(message)[1:-1]


def _attachment(name: str, form: str) -> Headers:
    file_name = f"{name.replace('/', '-')}.{form}"
    return [*_headers(MEDIA_TYPES[form]), ("content-disposition", f'attachment; filename="{file_name}"')]


def _stream(reply: Any, headers: Headers, chunk: bytes, call: Callable[..., Any]) -> None:
    writer = reply.writer(200, headers)
    try:
        while chunk:
            writer.write_bytes(chunk)
            chunk = call("next_chunk")
    except Exception as error:
        # Breaking the connection tells the client that the file is not whole.
        writer.abort()
        if not isinstance(error, RSGIProtocolClosed):
            traceback.print_exc()
        raise _BrokenOff from error


class _BrokenOff(Exception):
    """A download has stopped after its status was sent."""


def _fail(reply: Any, status: int, message: str, headers: Headers | None = None, position: int | None = None) -> None:
    details = {} if position is None else {"position": position}
    reply.write_bytes(status, _JSON + (headers or []), json.dumps({"error": message, **details}).encode())
