"""MySQL's backslash escapes, as INTO OUTFILE, pt-archiver and mysqldump write them."""

import re
from functools import cache

_ESCAPED = {"0": "\0", "n": "\n", "r": "\r", "t": "\t", "b": "\b", "Z": "\x1a", "\r\n": "\n"}
_ESCAPE = re.compile(r"\\(\r\n|.)", re.DOTALL)
_FOREIGN_ESCAPE = re.compile(r"""(?<!\\)(?:\\\\)*+\\[^0nrtbZN\t\r\n\\"',;|]""")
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
        found = [part for cell in found for part in cell.replace("\\\t", "\\\n\t").split("\t")]
    return [None if cell == "\\N" else unescape(cell) for cell in found]


@cache
def _field(delimiter: str) -> re.Pattern[str]:
    mark = re.escape(delimiter)
    # pt-archiver's CSV has a space after each comma, and leaves some quotes inside values unescaped.
    quoted = "(?!)()" if delimiter == "\t" else rf' ?"((?:[^"\\]++|\\.|"(?!{mark}))*+)"'
    return re.compile(rf"(?:{quoted}|((?:[^{mark}\\]++|\\.)*+)){mark}", re.DOTALL)


def tuple_cells(text: str) -> list[str | None]:
    """The values of one `(…)` of an INSERT."""
    found: list[str | None] = []
    for match in _VALUE.finditer(text):
        quoted, hexadecimal, bare = match.groups()
        if quoted is not None:
            found.append(
                unescape(re.sub(r"(\\.)|''", lambda pair: pair[1] or "'", quoted) if "''" in quoted else quoted)
            )
        elif hexadecimal:
            found.append(
                bytes.fromhex(hexadecimal.zfill(len(hexadecimal) + len(hexadecimal) % 2)).decode(errors="replace")
            )
        elif bare:
            found.append(None if bare == "NULL" else bare)
    return found
