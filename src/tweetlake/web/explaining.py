"""The command and the Python line that give the same answer as a request."""

import re
from collections.abc import Mapping
from typing import Any

from tweetlake.api.options import HTTP, Option
from tweetlake.web.questions import SERVED

_OF_SELECTION = ("as_of", "tz")


def explained(name: str, given: Mapping[str, Any]) -> dict[str, str]:
    """Both leave the lake to `$TWEETLAKE_LAKE` or `./lake`, since its path is not the client's to know."""
    command = SERVED[name]
    declared = command.offered(HTTP)
    present = {option: value for option, value in given.items() if option in declared}
    arguments = [present[option.name] for option in declared.values() if option.required]
    options = {option: value for option, value in present.items() if not declared[option].required}
    if "limit" in options:
        options["limit"] += given.get("offset", 0)
    is_file = name in ("export", "graph") or given.get("format") in command.documents
    output = f"{name.replace('/', '-')}.{given.get('format', 'json')}" if is_file else None
    # A terminal shows only the start of a long table.
    saved = output or f"{name.replace('/', '-')}.csv"

    words, flags = [*arguments, *filter(None, [given.get("q")])], []
    for option, value in options.items():
        if declared[option].positional:
            words.append(value)
        else:
            flags += _flags(declared[option], value)
    flags += ["-o", saved]
    if given.get("exact"):
        flags.append("--exact")
        options |= {"exact": True} if name == "export" else {}
    if output and given.get("format") in ("raw", "ids"):
        options["format"] = given["format"]
        flags += ["--format", given["format"]]
    # After `--`, nothing is taken for an option.
    words = [*flags, "--", *words] if any(word.startswith("-") for word in words) else [*words, *flags]

    asker = "Lake()"
    if command.on[0] == "selection":
        pinned = {option: options.pop(option) for option in _OF_SELECTION if option in options}
        asker += _call("select", list(filter(None, [given.get("q")])), pinned)
    return {
        "command": " ".join(["tweetlake", *name.split("/"), *map(for_a_shell, words)]),
        "python": asker + _call(command.method, [*arguments, *filter(None, [output])], options),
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


def _flags(option: Option, value: Any) -> list[str]:
    if option.type is bool:
        return [option.flag] if value else []
    return [word for item in (value if option.type is list else [value]) for word in (option.flag, str(item))]


def _call(method: str, arguments: list[Any], options: Mapping[str, Any]) -> str:
    return f".{method}({', '.join([*map(repr, arguments), *(f'{name}={value!r}' for name, value in options.items())])})"
