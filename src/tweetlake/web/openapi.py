"""The OpenAPI description of the service."""

from collections.abc import Mapping
from typing import Any

import msgspec

from tweetlake.api.options import Command, Option
from tweetlake.model.version import VERSION
from tweetlake.web.parameters import served_type
from tweetlake.web.questions import MEDIA_TYPES, OVERVIEW, PARAMETERS, PLAIN, SERVED

_OVERVIEW_ABOUT = "For the page: a query's size, terms and fault, and the operators that it may use."
_ERROR = {
    "type": "object",
    "required": ["error"],
    "properties": {"error": {"type": "string"}, "position": {"type": "integer"}},
}
_TEXT = {"text/plain": {"schema": {"type": "string"}}}
_FAILURES = {
    "400": "The request is wrong, or past a limit.",
    "401": "The token is missing or wrong.",
    "403": "The Host header does not name this machine.",
    "414": "The address is longer than 64 KiB.",
    "431": "The address and the headers are too long together.",
    "503": "The server is busy, or the request took too long.",
}
_PLAIN_ABOUT = {"/health": "Whether the server runs.", "/q2": "Similar users.", "/q3": "Topic words, and their posts."}


def description(needs_token: bool) -> dict[str, Any]:
    paths = {path: _operation(_PLAIN_ABOUT[path], parameters, _TEXT) for path, parameters in PLAIN.items()}
    for name, parameters in PARAMETERS.items():
        command = Command(name, _OVERVIEW_ABOUT, formats=()) if name == OVERVIEW else SERVED[name]
        forms = command.formats + command.documents
        content: dict[str, Any] = {MEDIA_TYPES[form].partition(";")[0]: {} for form in forms}
        rows = {"schema": {"type": "array", "items": {"type": "object"}}}
        content["application/json"] = {} if "json" in command.documents else rows
        paths[f"/api/{name}"] = operation = _operation(command.summary, parameters, content)
        link = {"description": 'The next page, as rel="next".', "schema": {"type": "string"}}
        operation["get"]["responses"]["200"]["headers"] = {"Link": link}
    return {
        "openapi": "3.1.0",
        "info": {"title": "tweetlake", "version": VERSION},
        "paths": paths,
        "components": {"securitySchemes": {"token": {"type": "http", "scheme": "bearer"}}},
        "security": [{"token": []}] if needs_token else [],
    }


def _operation(about: str, parameters: Mapping[str, Option], content: dict[str, Any]) -> dict[str, Any]:
    failure = {"application/json": {"schema": _ERROR}} | (_TEXT if content is _TEXT else {})
    return {
        "get": {
            "summary": about,
            "parameters": list(map(_parameter, parameters.values())),
            "responses": {"200": {"description": about, "content": content}}
            | {
                status: {"description": cause, "content": {} if status in ("414", "431") else failure}
                for status, cause in _FAILURES.items()
            },
        }
    }


def _parameter(option: Option) -> dict[str, Any]:
    schema = msgspec.json.schema(served_type(option))
    if option.choices:
        schema["type"] = "string"
    if option.default not in (None, ()):
        schema["default"] = option.default
    return {
        "name": option.name,
        "in": "query",
        "description": option.help,
        "schema": schema,
        "required": option.required,
    }
