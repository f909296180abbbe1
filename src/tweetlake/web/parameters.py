"""From a request's query string to checked values."""

from collections.abc import Mapping
from contextlib import nullcontext, suppress
from typing import Any
from urllib.parse import unquote

from tweetlake.errors import QueryError, UsageError, check_choice
from tweetlake.query.syntax import parse, terms_of
from tweetlake.query.values import is_regex
from tweetlake.web.questions import MAX_QUERY_CHARACTERS, MAX_REGEX_CHARACTERS, MAX_REGEXES, MAX_TERMS, Parameter

_SWITCHES = {"true": True, "1": True, "false": False, "0": False}


def read_parameters(query_string: str, known: Mapping[str, Parameter]) -> dict[str, Any]:
    given: dict[str, Any] = {}
    # `parse_qsl` would take longer than answering /q2.
    for pair in filter(None, query_string.replace("+", " ").split("&")):
        name, _, value = pair.partition("=")
        if name not in known:
            check_choice("parameter", unquote(name)[:80], known)
            name = unquote(name)
        try:
            value = unquote(value, errors="strict") if "%" in value else value
        except UnicodeDecodeError:
            raise UsageError(f"'{name}' is not percent-encoded UTF-8.") from None
        if len(value) > MAX_QUERY_CHARACTERS:
            raise UsageError(f"'{name}' is longer than the limit of {MAX_QUERY_CHARACTERS:,} characters.")
        schema = known[name].schema
        if schema["type"] == "array":
            given.setdefault(name, []).append(value)
        elif name in given:
            raise UsageError(f"'{name}' is given twice.")
        else:
            given[name] = _converted(name, value, schema)
    if len(given) < len(known):
        for name, parameter in known.items():
            if parameter.required and name not in given:
                raise UsageError(f"The parameter '{name}' is missing.")
    return given


def check_cost(given: Mapping[str, Any], tolerates_faults: bool) -> None:
    values = []
    with suppress(QueryError) if tolerates_faults else nullcontext():
        values = [term.value for term in terms_of(parse(given.get("q", "")))]
    values += [given.get("key", ""), *(condition.partition("=")[2] for condition in given.get("where", ()))]
    if len(values) > MAX_TERMS + 1:
        raise UsageError(f"The query has more than the limit of {MAX_TERMS} terms.")
    regexes = list(filter(is_regex, values))
    if len(regexes) > MAX_REGEXES or any(len(regex) > MAX_REGEX_CHARACTERS for regex in regexes):
        raise UsageError(
            f"A request may have {MAX_REGEXES} regular expressions of {MAX_REGEX_CHARACTERS} characters each."
        )


def _converted(name: str, value: str, schema: Mapping[str, Any]) -> Any:
    kind = schema["type"]
    if kind == "string":
        if "enum" in schema and value not in schema["enum"]:
            check_choice(name, value[:80], schema["enum"])
        return value
    try:
        if kind == "boolean":
            return _SWITCHES[value.lower()]
        if schema["minimum"] <= (number := int(value) if kind == "integer" else float(value)) <= schema["maximum"]:
            return number
    except (KeyError, ValueError):
        pass
    wanted = "true or false"
    if kind != "boolean":
        wanted = f"a {'whole ' * (kind == 'integer')}number from {schema['minimum']} to {schema['maximum']}"
    raise UsageError(f"'{name}' takes {wanted}, and '{value[:80]}' is not.")
