"""The command and the Python line that give the same answer as a request."""

import re
from collections.abc import Mapping
from typing import Any

from tweetlake.web.questions import QUESTIONS

_OF_SELECTION = ("as_of", "tz")


def explained(name: str, given: Mapping[str, Any]) -> dict[str, str]:
    """Both leave the lake to `$TWEETLAKE_LAKE` or `./lake`, since its path is not the client's to know."""
    question = QUESTIONS[name]
    arguments = [given[own] for own, parameter in question.parameters.items() if parameter.required]
    options = {
        own: value
        for own, value in given.items()
        if own not in ("q", "offset", "download", "format", "exact") and not question.parameters[own].required
    }
    if name in ("describe", "wordlist"):
        options.pop("limit", None)
    if "limit" in options:
        options["limit"] += given.get("offset", 0)
    is_file = name in ("export", "graph") or given.get("format") in question.documents
    output = f"{name.replace('/', '-')}.{given.get('format', 'json')}" if is_file else None
    # A terminal shows only the start of a long table.
    saved = output or f"{name.replace('/', '-')}.csv"

    words = [*arguments, *filter(None, [given.get("q")])]
    flags = [flag for own, value in options.items() for flag in _flags(own, value)] + ["-o", saved]
    if given.get("exact"):
        flags.append("--exact")
        options |= {"exact": True} if name == "export" else {}
    if output and given.get("format") in ("raw", "ids"):
        options["format"] = given["format"]
        flags += ["--format", given["format"]]
    # After `--`, nothing is taken for an option.
    words = [*flags, "--", *words] if any(word.startswith("-") for word in words) else [*words, *flags]

    asker = "Lake()"
    if "q" in question.parameters:
        pinned = {own: options.pop(own) for own in _OF_SELECTION if own in options}
        asker += _call("select", list(filter(None, [given.get("q")])), pinned)
    method = name.replace("links/", "links.").replace("/", "_")
    return {
        "command": " ".join(["tweetlake", *name.split("/"), *map(for_a_shell, words)]),
        "python": asker + _call(method, [*arguments, *filter(None, [output])], options),
    }


def for_a_shell(word: str) -> str:
    """Unlike `shlex.quote`, it is safe in fish too, and leaves no control character to act when it is pasted."""
    if re.fullmatch(r"[A-Za-z0-9_:,./+-][A-Za-z0-9_:,./=+-]*", word):
        return word
    parts = re.findall(r"[^'\\\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]+|.", word, re.DOTALL)
    return "".join(map(_quoted_part, parts)) or "''"


def _quoted_part(part: str) -> str:
    if part in ("'", "\\"):
        return f"\\{part}"
    if len(part) == 1 and not part.isprintable():
        return "$'" + "".join(f"\\x{byte:02x}" for byte in part.encode()) + "'"
    return f"'{part}'"


def _flags(name: str, value: Any) -> list[str]:
    flag = f"--{name.replace('_', '-')}"
    if isinstance(value, bool):
        return [flag] * value
    return [word for item in (value if isinstance(value, list) else [value]) for word in (flag, str(item))]


def _call(method: str, arguments: list[Any], options: Mapping[str, Any]) -> str:
    return f".{method}({', '.join([*map(repr, arguments), *(f'{name}={value!r}' for name, value in options.items())])})"
