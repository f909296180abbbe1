"""A table for people to read."""

from typing import Any, BinaryIO

import pyarrow as pa

from tweetlake.output.cells import as_text, harmless, plain_values
from tweetlake.output.formats import Settings
from tweetlake.runtime.streams import in_slices

_GAP = "  "
_EIGHTHS = " ▏▎▍▌▋▊▉"
_LONGEST_BAR = 50
_NARROWEST = 16


def write_table(reader: pa.RecordBatchReader, file: BinaryIO, settings: Settings) -> None:
    """Writes aligned columns. On a terminal, long text is wrapped and a timeline has bars."""
    names = reader.schema.names
    values: list[list[Any]] = [[] for _ in names]
    for batch in in_slices(reader):
        for column, array in zip(values, batch.columns, strict=True):
            column += plain_values(array)
    columns = [[harmless(name), *map(_cell, column)] for name, column in zip(names, values, strict=True)]
    to_the_right = [pa.types.is_integer(kind) or pa.types.is_floating(kind) for kind in reader.schema.types]
    widths = [max(map(_width, column)) for column in columns]
    if settings.width:
        room = settings.width - len(_GAP) * (len(widths) - 1)
        _narrow(widths, room, [name == "id" or right for name, right in zip(names, to_the_right, strict=True)])
        if names[:2] == ["period", "count"]:
            columns.append(["", *_bars(values[1], min(_LONGEST_BAR, room - sum(widths) - len(_GAP)))])
            widths, to_the_right = [*widths, _LONGEST_BAR], [*to_the_right, False]
    for row in zip(*columns, strict=True):
        wrapped = [_wrap(cell, width) for cell, width in zip(row, widths, strict=True)]
        for number in range(max(map(len, wrapped))):
            cells = [lines[number] if number < len(lines) else "" for lines in wrapped]
            file.write(_GAP.join(map(_pad, cells, widths, to_the_right)).rstrip().encode() + b"\n")


def _cell(value: Any) -> str:
    if value is None:
        return ""
    if isinstance(value, float):
        return f"{value:.10g}" if abs(value) >= 1e4 else f"{value:.6g}"
    return harmless(" ".join(as_text(item) for item in value) if isinstance(value, list) else as_text(value))


def _width(text: str) -> int:
    if text.isascii():
        return len(text)
    from rich.cells import cell_len

    return cell_len(text)


def _narrow(widths: list[int], room: int, fixed: list[bool]) -> None:
    """Narrows the widest columns until all fit in `room`. If they cannot, lines are left long."""
    flexible = [place for place, width in enumerate(widths) if not fixed[place] and width > 20]
    spare = room - sum(width for place, width in enumerate(widths) if place not in flexible)
    if spare < _NARROWEST * len(flexible):
        return
    for done, place in enumerate(sorted(flexible, key=widths.__getitem__)):
        widths[place] = min(widths[place], spare // (len(flexible) - done))
        spare -= widths[place]


def _wrap(text: str, width: int) -> list[str]:
    if _width(text) <= width:
        return [text]
    lines, start, used, space = [], 0, 0, 0
    for place, character in enumerate(text):
        if used + _width(character) > width:
            end = space if space > start else place
            lines.append(text[start:end].rstrip())
            start, used = end, _width(text[end:place])
        used += _width(character)
        space = place + 1 if character == " " else space
    return [*lines, text[start:]]


def _pad(text: str, width: int, to_the_right: bool) -> str:
    padding = " " * (width - _width(text))
    return padding + text if to_the_right else text + padding


def _bars(counts: list[int], room: int) -> list[str]:
    largest = max([1, *counts])
    eighths = [max(round(count * 8 * max(room, 1) / largest), count > 0) for count in counts]
    return ["█" * (length // 8) + _EIGHTHS[length % 8].strip() for length in eighths]
