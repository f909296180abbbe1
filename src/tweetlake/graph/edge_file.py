"""A graph from a file of `follower followee` pairs."""

import os
import re
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tweetlake.errors import SourceError
from tweetlake.graph.edge_parsing import NO_KEY, number_keys, pack_incoming, parse_lines, split_line
from tweetlake.graph.model import Graph, Nodes
from tweetlake.query.fetch import in_threads
from tweetlake.runtime.arrays import Ints, Numbers, from_parts, join, offsets_of, ranges, to_arrow
from tweetlake.sources.user_text import text_chunks

_BLOCK_BYTES = 2 << 20
_MAX_LINE_BYTES = 1 << 20
_MAX_NODES = 2**31 - 1
# A header may have a title above it.
_HEAD_LINES = 12
_SOURCE = r"(source|src|from|follower|node1|user1|u)(node|user|vertex)?(id)?"
_TARGET = r"(target|dst|dest|destination|to|followee|followed|following|friend|node2|user2|v)(node|user|vertex)?(id)?"
_VERTEX = r"(node|vertex|vertices|user|id)s?(id)?"
EDGE_NAMES, VERTEX_NAMES = (_SOURCE, _TARGET), (_VERTEX, _VERTEX)
# The memory that a node takes while it is numbered and ranked.
_NODE_BYTES = 100
# pandas writes ids as `1.0` once a column has held a blank.
_WHOLE_NUMBER = re.compile(r"\d+(\.0+)?")
_ROUNDED = r"^[0-9]+([.,][0-9]+)?[eE]\+[0-9]+$"


class _Layout(NamedTuple):
    separator: int
    columns: tuple[int, int]
    # The fewest and the most fields that a line may have.
    widths: tuple[int, int]


def read_graph(path: Path, vertices: Path | None, directed: bool, keeps_loops: bool) -> Graph:
    """Reads an edge file into a graph. A repeated edge counts once."""
    numbering, pairs, count = _Numbering(), np.empty(0, np.int64), 0
    for numbers in numbering.read(path, EDGE_NAMES):
        # Read as one little-endian number, two node numbers are `target << 32 | source`.
        both_ways = [numbers] if directed else [numbers, numbers[::-1].copy()]
        for added in (direction.view("<i8") for direction in both_ways):
            if count + len(added) > len(pairs):
                _check_room(path, 8 * count + _NODE_BYTES * numbering.size)
                # The system moves a large array's pages instead of copying them.
                pairs.resize(count + len(added) + count // 16, refcheck=False)
            pairs[count : (count := count + len(added))] = added
    for _ in numbering.read(vertices, VERTEX_NAMES) if vertices else ():
        pass
    nodes = numbering.nodes()
    del numbering
    _sort_on_two_cores(pairs[:count])
    starts = pack_incoming(pairs[:count], pairs.view(np.int32), nodes.size, keeps_loops)
    pairs.resize(starts[-1] // 2 + 1, refcheck=False)
    return Graph(nodes, starts, pairs.view(np.int32)[: starts[-1]], None, directed)


def layout_of(path: Path, names: tuple[str, str]) -> tuple[int, _Layout]:
    """How many lines come before the data, and how those are laid out."""
    return _layout(next(_blocks(path), b"\n"), names)[1:]


def ids_in(block: bytes, layout: _Layout) -> pa.Array:
    """Parses whole lines into ids, in which each line's source is followed by its target."""
    keys, spans, _, bad_start = parse_lines(np.frombuffer(block, np.uint8), *layout)
    if bad_start >= 0:
        raise SourceError("A line is not like the others.")
    numbers = (numbering := _Numbering()).number(keys, block, spans)
    return numbering.nodes().ids(numbers.astype(np.int64)).cast(pa.string())


def check_lines(path: Path, names: tuple[str, str]) -> None:
    """Raises the error for the first bad line, in little memory."""
    for _ in _Numbering(forgets=True).read(path, names):
        pass


def _check_room(path: Path, needed: int) -> None:
    if needed > 0.85 * (memory := _memory_bytes()):
        raise SourceError(
            f"The graph in {path} will not fit in this machine's {memory / 2**30:.0f} GiB. Rank it with --engine spark."
        )


def _memory_bytes() -> int:
    return os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")


def _sort_on_two_cores(values: Ints) -> None:
    if len(values):
        values.partition(middle := len(values) // 2)
        list(in_threads(np.ndarray.sort, [values[:middle], values[middle:]]))


class _Numbering:
    """Numbers ids in the order in which they first appear."""

    def __init__(self, forgets: bool = False) -> None:
        self._forgets = forgets
        self._slots, self.size = np.full((1 << 10, 2), NO_KEY), 0
        self._keys: list[Ints] = []
        self._texts: list[pa.Array] = []

    def read(self, path: Path, names: tuple[str, str]) -> Iterator[Numbers]:
        blocks = _blocks(path)
        first, line, layout = _layout(next(blocks, b"\n"), names)

        def parsed(block: bytes) -> tuple[bytes, Ints, Numbers, int, int]:
            return block, *parse_lines(np.frombuffer(block, np.uint8), *layout)

        for block, keys, spans, lines, bad_start in in_threads(parsed, chain([first], blocks)):
            if bad_start >= 0:
                text = re.split(b"[\r\n]", block[bad_start : bad_start + 80])[0].decode(errors="replace")
                wanted = "an id" if names[0] == names[1] else "a pair of ids"
                raise SourceError(
                    f"Line {line + lines + 1} of {path} is not {wanted} like the lines before it: {text!r}."
                )
            try:
                yield (_Numbering() if self._forgets else self).number(keys, block, spans)
            except _BadIdError as error:
                place = line + len(block[: error.args[1] + 1].splitlines())
                raise SourceError(f"Line {place} of {path} has an id that {error.args[0]}.") from None
            line += lines

    def nodes(self) -> Nodes:
        keys, texts = join(self._keys), pa.concat_arrays([pa.array([], pa.large_string()), *self._texts])
        text_places = np.cumsum(keys < 0) - 1 if len(texts) else keys

        def ids(nodes: Ints) -> pa.Array:
            readers = [lambda some: to_arrow(keys[some]), lambda some: texts.take(to_arrow(text_places[some]))]
            return from_parts(readers, (keys[nodes] < 0).astype(np.int64), nodes)

        def id_ranks(nodes: Ints) -> Ints:
            from tweetlake.index.encoding import encode

            return encode(ids(nodes), "id")[1] if len(texts) else keys[nodes]

        return Nodes(len(keys), ids, lambda nodes: pa.nulls(len(nodes), pa.string()), id_ranks)

    def number(self, keys: Ints, block: bytes, spans: Numbers) -> Numbers:
        if (needed := self.size + len(keys)) > _MAX_NODES:
            raise SourceError(f"The graph has more than the limit of {_MAX_NODES:,} nodes.")
        if needed > len(self._slots) * 0.6:
            del self._slots
            self._slots, done = np.full((2 << (needed * 5 // 4).bit_length(), 2), NO_KEY), 0
            for known in self._keys:
                done += len(number_keys(self._slots, done, known, np.empty(len(known), np.int32)))
        fresh = number_keys(self._slots, self.size, keys, numbers := np.empty(len(keys), np.int32))
        self._keys.append(keys[fresh])
        self.size += len(fresh)
        if len(wanted := spans[fresh[keys[fresh] < 0]].astype(np.int64)):
            self._texts.append(_texts_at(block, wanted))
        return numbers


class _BadIdError(Exception):
    """An unusable id. The arguments are the fault, and where the id starts in its block."""


def _texts_at(block: bytes, spans: Ints) -> pa.Array:
    lengths = spans[:, 1] - spans[:, 0]
    data = np.frombuffer(block, np.uint8)[ranges(spans[:, 0], lengths)]
    texts = pa.Array.from_buffers(
        pa.large_string(), len(spans), [None, pa.py_buffer(offsets_of(lengths)), pa.py_buffer(data)]
    )
    try:
        texts.validate(full=True)
    except pa.ArrowInvalid:
        start = next(low for low, high in spans.tolist() if "\ufffd" in block[low:high].decode(errors="replace"))
        raise _BadIdError("is not UTF-8. Save the file as UTF-8", start) from None
    if (rounded := pc.index(pc.match_substring_regex(texts, _ROUNDED), True).as_py()) >= 0:
        raise _BadIdError(
            f"a spreadsheet has rounded, {texts[rounded]}. Export the ids again as text", spans[rounded, 0]
        )
    return pc.replace_substring(texts, '""', '"')


def _blocks(path: Path) -> Iterator[bytes]:
    """Reads a file in blocks of whole lines, each ending with a line break."""
    waiting: list[bytes] = []
    size = 0
    for chunk in text_chunks(path):
        waiting.append(chunk)
        if (size := size + len(chunk)) >= _BLOCK_BYTES:
            data = b"".join(waiting)
            # A final CR may be half of a CRLF.
            cut = data.rfind(b"\n") + 1 or data.rfind(b"\r", 0, -1) + 1
            if (size := len(data) - cut) > _MAX_LINE_BYTES:
                raise SourceError(
                    f"{path} has a line longer than the limit of {_MAX_LINE_BYTES >> 20} MiB. It is no list of ids."
                )
            waiting = [data[cut:]]
            yield data[:cut]
    yield b"".join([*waiting, b"\n"])


def _layout(block: bytes, names: tuple[str, str]) -> tuple[bytes, int, _Layout]:
    """The block from its first line of data, the lines before that, and how lines are laid out."""
    data, spans = np.frombuffer(block, np.uint8), np.empty((64, 2), np.int64)
    head: list[tuple[int, int, int, list[str]]] = []
    for number, line in enumerate(re.finditer(b"([^\r\n]*)(\r\n|\r|\n)", block)):
        width, separator = split_line(data, *line.span(1), 0, spans)
        if width:
            head.append(
                (
                    number + 1,
                    line.end(),
                    separator,
                    [block[low:high].decode(errors="replace") for low, high in spans[:width]],
                )
            )
        if len(head) == _HEAD_LINES:
            break
    wanted = len(set(names))

    def is_numeric(fields: list[str]) -> bool:
        return len(fields) >= wanted and all(map(_WHOLE_NUMBER.fullmatch, fields[:wanted]))

    first_numeric = next((place for place, line in enumerate(head) if is_numeric(line[3])), len(head))
    for lines, end, separator, fields in head[:first_numeric]:
        plain = [re.sub(r"[\W_]", "", field.lower()) for field in fields]
        source, target = ([place for place, field in enumerate(plain) if re.fullmatch(name, field)] for name in names)
        if source and target and (len(fields[source[0]]) > 1 or first_numeric < len(head)):
            return (
                block[end:],
                lines,
                _Layout(separator, (source[0], target[0]), (max(source[0], target[0]) + 1, len(fields))),
            )
    # Above lines of numbers, a line of any words is a header.
    is_header = first_numeric < len(head) and all(is_numeric(line[3]) for line in head[first_numeric:][:3])
    is_header &= not any(_WHOLE_NUMBER.fullmatch(field) for line in head[:first_numeric][-1:] for field in line[3])
    lines, end = head[first_numeric - 1][:2] if is_header and first_numeric else (0, 0)
    _, _, separator, fields = head[first_numeric if lines else 0] if head else (0, 0, ord(" "), [])
    return block[end:], lines, _Layout(separator, (0, wanted - 1), (max(wanted, len(fields)),) * 2)
