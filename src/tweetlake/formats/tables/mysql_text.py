"""MySQL's backslash escapes, as INTO OUTFILE, pt-archiver and mysqldump write them."""

import re
from functools import cache

_ESCAPED = {"0": "\0", "n": "\n", "r": "\r", "t": "\t", "b": "\b", "Z": "\x1a", "\r\n": "\n"}
_ESCAPE = re.compile(r"\\(\r\n|.)", re.DOTALL)
_FOREIGN_ESCAPE = re.compile(r"""(?<!\\)(?:\\\\)*+\\[^0nrtbZN\t\r\n\\"',;|]""")
_UNDECODED = re.compile("[\udc80-\udcff]")
_CUT_CHARACTER = re.compile(rb"[\xe0-\xf4][\x80-\xbf]{1,2}$")
_VALUE = re.compile(r"'((?:[^'\\]++|\\.|'')*+)'|0x([0-9A-Fa-f]+)|(?:_\w+ (?='))|([^,'\s()]+)", re.DOTALL)


def unescape(text: str) -> str:
    return _ESCAPE.sub(lambda match: _ESCAPED.get(match[1], match[1]), text) if "\\" in text else text


def could_be_escaped(text: str) -> bool:
    """False if a backslash stands before something that MySQL never escapes, as in `\\o/`."""
    return not _FOREIGN_ESCAPE.search(text)


def continues(line: bytes) -> bool:
    """Whether the line break that ends a line is escaped."""
    body = line.removesuffix(b"\n").removesuffix(b"\r")
    return (len(body) - len(body.rstrip(b"\\"))) % 2 == 1


def outfile_cells(text: str, delimiter: str, width: int = 0) -> list[str | None]:
    if "\\" not in text and (delimiter == "\t" or '"' not in text):
        return list(text.split(delimiter))
    found = [quoted or bare for quoted, bare in _field(delimiter).findall(text + delimiter)]
    # pt-archiver drops a value's last line break after escaping it, and the backslash then swallows the tab.
    if len(found) < width == len(found) + sum(cell.count("\\\t") for cell in found):
        found = [split_cell for cell in found for split_cell in cell.replace("\\\t", "\\\n\t").split("\t")]
    return [None if cell == "\\N" else unescape(cell) for cell in found]


@cache
def _field(delimiter: str) -> re.Pattern[str]:
    escaped = re.escape(delimiter)
    # pt-archiver's CSV has a space after each comma, and leaves some quotes inside values unescaped.
    quoted = "(?!)()" if delimiter == "\t" else rf' ?"((?:[^"\\]++|\\.|"(?!{escaped}))*+)"'
    return re.compile(rf"(?:{quoted}|((?:[^{escaped}\\]++|\\.)*+)){escaped}", re.DOTALL)


def tuple_cells(row: bytes) -> list[str | None]:
    """The values of one `(…)` of an INSERT. Each is UTF-8 if it can be, and otherwise MySQL's latin1."""
    text = row.decode(errors="surrogateescape")
    plain = text[2:-2].split("','")
    if "\\" not in text and text.count("'") == 2 * len(plain) and text[1] == text[-2] == "'":
        found: list[str | None] = list(plain)
    else:
        found = [_value(*match.groups()) for match in _VALUE.finditer(text) if match.lastindex]
    return found if text.isascii() else [cell and _decoded(cell) for cell in found]


def _value(quoted: str | None, hexadecimal: str | None, bare: str | None) -> str | None:
    if quoted is not None:
        return unescape(re.sub(r"(\\.)|''", lambda pair: pair[1] or "'", quoted) if "''" in quoted else quoted)
    if hexadecimal:
        return bytes.fromhex(hexadecimal.zfill(len(hexadecimal) + len(hexadecimal) % 2)).decode(
            errors="surrogateescape"
        )
    return None if bare == "NULL" else bare


def _decoded(cell: str) -> str:
    if not _UNDECODED.search(cell):
        return cell
    data = cell.encode(errors="surrogateescape")
    # UTF-8 that a narrow column has cut in mid-character is still UTF-8.
    is_utf8 = not data.decode(errors="ignore").isascii() or _CUT_CHARACTER.search(data)
    return data.decode("utf-8" if is_utf8 else "cp1252", errors="replace")
