"""From a request's query string to checked values."""

import re
from collections.abc import Mapping
from contextlib import nullcontext, suppress
from typing import Annotated, Any, Literal
from urllib.parse import unquote

import msgspec

from tweetlake.api.options import Option
from tweetlake.errors import QueryError, UsageError, check_choice
from tweetlake.query.syntax import parse, terms_of
from tweetlake.query.values import is_regex
from tweetlake.runtime.arrays import INT64_MAX

MAX_QUERY_CHARACTERS = 10_000
MAX_TERMS = 500
# A regular expression takes linear time, but tests every key of its index.
MAX_REGEXES, MAX_REGEX_CHARACTERS = 8, 300


def served_type(option: Option) -> Any:
    """The option's type and bounds, as msgspec checks them and as OpenAPI describes them."""
    text = Annotated[str, msgspec.Meta(max_length=MAX_QUERY_CHARACTERS)]
    if option.choices:
        return Literal[option.choices]
    if option.type in (int, float):
        option = _bounded(option)
        bounds: dict[str, Any] = {"ge": option.least, "gt": option.above, "le": option.most}
        return Annotated[option.type, msgspec.Meta(**bounds)]
    return {str: text, list: list[text], bool: bool}[option.type]


def _bounded(option: Option) -> Option:
    has_no_floor = option.least is None and option.above is None
    return option._replace(
        least=-INT64_MAX - 1 if has_no_floor else option.least, most=option.most_served or option.most or INT64_MAX
    )


class ParameterReader:
    def __init__(self, known: Mapping[str, Option]) -> None:
        self._known = known
        self._lists = {name for name, option in known.items() if option.type is list}
        fields = [
            (name, served_type(option), msgspec.NODEFAULT if option.required else None)
            for name, option in known.items()
        ]
        self._struct = msgspec.defstruct("Parameters", fields, kw_only=True, forbid_unknown_fields=True)

    def __call__(self, query_string: str) -> dict[str, Any]:
        """Only the parameters that were given."""
        texts = self._split(query_string)
        try:
            values = msgspec.convert(texts, self._struct, strict=False)
        except msgspec.ValidationError as error:
            raise self._refusal(texts, str(error)) from None
        return {name: getattr(values, name) for name in texts}

    def _split(self, query_string: str) -> dict[str, Any]:
        """`parse_qsl` would take longer than answering /q2."""
        texts: dict[str, Any] = {}
        for pair in filter(None, query_string.replace("+", " ").split("&")):
            name, _, value = pair.partition("=")
            if "%" in pair:
                try:
                    name, value = unquote(name), unquote(value, errors="strict")
                except UnicodeDecodeError:
                    raise UsageError(f"'{name[:80]}' is not percent-encoded UTF-8.") from None
            if name in self._lists:
                texts.setdefault(name, []).append(value)
            elif name in texts:
                raise UsageError(f"'{name[:80]}' is given twice.")
            else:
                texts[name] = value
        return texts

    def _refusal(self, texts: dict[str, Any], complaint: str) -> UsageError:
        """Says in the user's words what msgspec has found."""
        for name in texts:
            check_choice("parameter", name[:80], self._known)
        if not (wrong := re.search(r"at `\$\.(\w+)[^`]*`$", complaint)):
            missing = next(name for name, option in self._known.items() if option.required and name not in texts)
            return UsageError(f"The parameter '{missing}' is missing.")
        option, value = self._known[wrong[1]], texts[wrong[1]]
        if option.choices:
            option.check(value)
        if option.type in (str, list):
            return UsageError(f"'{option.name}' is longer than the limit of {MAX_QUERY_CHARACTERS:,} characters.")
        wanted = "true or false" if option.type is bool else _bounded(option).wanted
        return UsageError(f"'{option.name}' takes {wanted}, and '{value[:80]}' is not.")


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
