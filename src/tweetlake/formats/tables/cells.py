"""From a table's cells, however a spreadsheet or a script wrote them, to the values of a post.

A reader raises ValueError if a cell holds something, but not what its column should.
"""

import ast
import json
import math
import re
from functools import cache
from typing import Any
from unicodedata import normalize

from tweetlake.formats.json_values import well_formed
from tweetlake.model.post import VISIBILITIES
from tweetlake.runtime.arrays import INT64_MAX

_MISSING = {"", "NA", "N/A", "#N/A", "NULL", "null", "None", "NONE", "nan", "NaN", "\\N"}
_THOUSANDS = re.compile(r"[0-9]{1,3}(?:[,. '’\u00a0\u202f][0-9]{3})+")
_WHOLE = re.compile(r"([0-9]{1,15})[.,]0+")
_LONG_WHOLE = re.compile(r"([0-9]{16,20})[.,]0+")
_EXPONENT = re.compile(r"[0-9]+(?:[.,][0-9]+(?:[eE]\+?[0-9]+)?|[eE]\+[0-9]+)")
_DRESSED_ID = re.compile(r"""(?:="|['"x]|[iI][dD]:?\s?)([0-9]+)["']?""")
# A character that could start a UTF-8 sequence misread as Windows-1252, and one that could continue it.
_SUSPECT = re.compile("[\xc2-\xf4][\x80-\xbf\u0152-\u02dc\u2013-\u2122]")
_LINK_BREAK = re.compile(r'^c\("|"\)$|",?|\s+|\||[,;]\s*(?=https?://)')
_NAME_BREAK = re.compile(r"""^c\(|[\s|,;"()]+""")
# Spreadsheets keep 15 digits of a number.
SAFE_DIGITS = 15


class DamagedIdError(Exception):
    """The id was stored as a float, and may have lost digits."""


def label(value: Any) -> str | None:
    """Reads a cell as short text. The usual words for a missing value give None."""
    if type(value) is not str:
        return None if value is None or value != value else as_written(value)
    value = value.strip()
    return None if value in _MISSING else value if value.isascii() else repaired(value)


def as_written(value: Any) -> str:
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return value.decode(errors="replace") if isinstance(value, bytes) else str(value)


def handle(value: Any) -> str | None:
    return (label(value) or "").lstrip("'@") or None


def identifier(value: Any) -> str | None:
    if type(value) is str and value.isdigit() and value != "0":
        return value if value.isascii() else normalize("NFKC", value)
    if isinstance(value, float) and abs(value) >= 10**SAFE_DIGITS:
        raise DamagedIdError
    text = label(value)
    if text is None or text in ("0", "-1", "0.0") or not any(map(str.isalnum, text)):
        return None
    # With a point, `783.000` is likelier a number that was written with decimals.
    if _THOUSANDS.fullmatch(text) and not re.fullmatch(r"[0-9]+\.000", text):
        return re.sub("[^0-9]", "", text)
    if match := _WHOLE.fullmatch(text) or _DRESSED_ID.fullmatch(text):
        return match[1]
    if (match := _LONG_WHOLE.fullmatch(text)) and int(float(match[1])) != int(match[1]):
        # No float has this value, so the id was never rounded to one.
        return match[1]
    if _EXPONENT.fullmatch(text):
        raise DamagedIdError
    return text


def ends_in_zeros(text: str) -> bool:
    """Whether a long id has only zeros past a spreadsheet's digits."""
    return len(text) > SAFE_DIGITS and text.isdigit() and not text[SAFE_DIGITS:].strip("0")


def looks_rounded(values: list[Any], texts: list[Any]) -> bool:
    """Whether more of a column's long ids end in zeros than chance explains, or one that does has several texts."""
    long_ids = {text for value in values if len(text := str(value).strip()) > SAFE_DIGITS}
    rounded = set(filter(ends_in_zeros, long_ids))
    if 2 * len(rounded) > len(long_ids) and sum(len(text) - SAFE_DIGITS for text in rounded) >= 8:
        return True
    posts = {(str(value), str(text)[:40]) for value, text in zip(values, texts, strict=False) if str(value) in rounded}
    return len(posts) > len(rounded)


def count(value: Any) -> int | None:
    if type(value) is str and value.isdecimal() and len(value) < 19:
        return int(value)
    if (text := label(value)) is None:
        return None
    if not text.isdecimal():
        match = _WHOLE.fullmatch(text := normalize("NFKC", text).lstrip("'+"))
        text = re.sub("[^0-9]", "", text) if _THOUSANDS.fullmatch(text) else match[1] if match else text
    if not 0 <= int(text) <= INT64_MAX:
        raise ValueError(text)
    return int(text)


def degrees(value: Any) -> float | None:
    if value == "0":
        return 0.0
    if (text := label(value)) is None:
        return None
    text = normalize("NFKC", text).replace(",", ".").replace("−", "-").lstrip("'")
    # Accounting formats write a negative number in brackets, or with its sign last.
    number = -float(text.strip("()-")) if text.endswith((")", "-")) else float(text)
    return number if math.isfinite(number) else None


def numbers(value: Any) -> list[float]:
    return [float(number) for number in re.findall(r"-?[0-9]{1,3}(?:\.[0-9]+)?", str(value or ""))]


def flag(value: Any) -> bool:
    return str(value).strip().lower() in ("true", "1", "1.0", "yes", "y", "t")


def flag_or_none(value: Any) -> bool | None:
    """Reads a cell that says yes or no. Anything else gives None."""
    return flag(value) or (False if str(value).strip().lower() in ("false", "0", "0.0", "no", "n", "f") else None)


def is_filled(value: Any) -> bool:
    """Whether a cell holds anything but a no or an empty list."""
    return label(value) not in (None, "[]", "{}") and flag_or_none(value) is not False


def visibility(value: Any) -> str | None:
    if (text := label(value)) is None:
        return None
    if (word := text.lower()) in VISIBILITIES:
        return word
    if word.startswith(("private", "follower", "friend", "mutual", "limited", "local", "list", "circle")):
        return "followers"
    raise ValueError(text)


def structure(value: Any) -> Any:
    """Parses a cell that holds JSON or a Python literal. Other cells stay as they are."""
    if not isinstance(value, str) or value[:1] not in ("[", "{"):
        return value
    try:
        parsed = json.loads(value)
    except (ValueError, RecursionError):
        try:
            parsed = ast.literal_eval(value)
        except (ValueError, SyntaxError, RecursionError, MemoryError, TypeError):
            return value.strip("[]")
    return well_formed(parsed) if "\\u" in value else parsed


def names(value: Any) -> list[str]:
    return [
        name
        for item in _items(value, _NAME_BREAK, "tag", "text", "username", "screen_name")
        if (name := item.lstrip("'#$@"))
    ]


def links(value: Any) -> list[str]:
    return _items(value, _LINK_BREAK, "unwound_url", "expanded_url", "url", "preview_image_url")


def _items(value: Any, separator: re.Pattern[str], *keys: str) -> list[str]:
    value = structure(value)
    items = value if isinstance(value, list) else separator.split(label(value) or "")
    found = (next(filter(None, map(item.get, keys)), None) if isinstance(item, dict) else item for item in items)
    return [text for item in found if (text := label(item))]


def repaired(text: str) -> str:
    """Undoes UTF-8 that was encoded twice, if the whole value decodes cleanly."""
    return _fix_encoding()(text) if _SUSPECT.search(text) else text


@cache
def _fix_encoding() -> Any:
    from ftfy import TextFixerConfig, fix_encoding

    strict = TextFixerConfig(
        restore_byte_a0=False, replace_lossy_sequences=False, decode_inconsistent_utf8=False, fix_c1_controls=False
    )
    return lambda text: fix_encoding(text, strict)
