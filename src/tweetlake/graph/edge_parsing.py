"""The compiled loops that read an edge file: lines to keys, keys to node numbers, and pairs to a graph.

A key is a numeric id itself, or the negated hash of any other.
"""

import numpy as np

from tweetlake.runtime.arrays import INT64_MAX, Ints, Numbers
from tweetlake.runtime.kernels import hash_of, kernel

NO_KEY = -(2**63)
_TAB, _NEWLINE, _RETURN, _SPACE, _QUOTE, _HASH, _PERCENT, _COMMA, _SEMICOLON = b'\t\n\r "#%,;'
# How many keys are looked up together, so that the processor waits for their memory at once.
_TOGETHER = 256


@kernel
def _key_of(data: Numbers, start: int, stop: int) -> int:
    # pandas writes whole numbers as 12.0 in a column that has gaps. Up to 15 digits, they are still exact.
    number, is_float = 0, 2 < stop - start <= 17 and data[stop - 2] == 46 and data[stop - 1] == 48
    end = stop - 2 if is_float else stop
    is_number = end - start == 1 or data[start] != 48
    for byte in data[start:end]:
        is_number &= 48 <= byte <= 57 and number <= (INT64_MAX - (byte - 48) % 10) // 10
        number = number * 10 + byte - 48
    return number if is_number else -hash_of(data[start:stop])


@kernel
def split_line(data: Numbers, start: int, end: int, preferred: int, spans: Ints) -> tuple[int, int]:
    """Puts the first fields' spans into `spans`.

    Returns how many fields there are up to the last that holds anything, and their separator.
    """
    while start < end and data[start] == _SPACE:
        start += 1
    if start == end or data[start] == _HASH or data[start] == _PERCENT:
        return 0, preferred
    separator, merit, is_quoted = _SPACE, 0, False
    for byte in data[start:end]:
        is_quoted ^= byte == _QUOTE
        byte_merit = (
            4
            if byte == preferred and byte != _SPACE
            else 3
            if byte == _TAB
            else 2
            if byte == _SEMICOLON
            else int(byte == _COMMA)
        )
        if byte_merit > merit and not is_quoted:
            separator, merit = byte + 0, byte_merit
    field = filled = 0
    while start < end:
        while start < end and data[start] == _SPACE:
            start += 1
        stop, is_quoted = start, False
        while stop < end and (is_quoted or data[stop] != separator):
            is_quoted ^= data[stop] == _QUOTE and data[start] == _QUOTE
            stop += 1
        following = stop + 1
        while stop > start and data[stop - 1] <= _SPACE:
            stop -= 1
        if stop > start + 1 and data[start] == _QUOTE and data[stop - 1] == _QUOTE:
            start, stop = start + 1, stop - 1
        if field < len(spans):
            spans[field] = (start, stop)
        field += 1
        filled, start = field if stop > start else filled, following
    return filled, separator


@kernel
def parse_lines(
    data: Numbers, separator: int, columns: tuple[int, int], widths: tuple[int, int]
) -> tuple[Ints, Numbers, int, int]:
    """Parses two columns of each line into keys. `data` ends with a line break.

    Returns the keys, the span of each that is text, the number of lines read, and where a bad line starts or -1.
    """
    most = (len(data) + 1) // (1 if widths[0] == 1 else 2) + 2
    keys, texts = np.empty(most, np.int64), np.empty((most, 2), np.int32)
    spans = np.empty((max(columns) + 1, 2), np.int64)
    count = lines = start = 0
    is_plain = columns == (0, 1) and widths[0] <= 2
    while start < len(data):
        # Nearly every line of a large file is two numbers, which needs no second look.
        at, first, second = start, 0, 0
        while np.uint8(data[np.uint64(at)] - 48) < 10:
            first, at = first * 10 + data[np.uint64(at)] - 48, at + 1
        middle = at
        if data[at] == separator:
            at += 1
            while np.uint8(data[np.uint64(at)] - 48) < 10:
                second, at = second * 10 + data[np.uint64(at)] - 48, at + 1
        if (
            is_plain
            and (data[at] == _NEWLINE or data[at] == _RETURN)
            and 0 < middle - start < 19
            and 1 < at - middle < 20
            and (data[start] != 48 or middle == start + 1)
            and (data[middle + 1] != 48 or at == middle + 2)
        ):
            keys[count], keys[count + 1] = first, second
            count += 2
        else:
            while data[at] != _NEWLINE and data[at] != _RETURN:
                at += 1
            fields = split_line(data, start, at, separator, spans)[0]
            if fields and not widths[0] <= fields <= widths[1]:
                return keys[:count], texts, lines, start
            for side in range(2 if fields else 0):
                low, high = spans[columns[side]]
                if low == high:
                    return keys[:count], texts, lines, start
                keys[count] = _key_of(data, low, high)
                texts[count, 0], texts[count, 1] = low, high
                count += 1
        is_crlf = data[at] == _RETURN and at + 1 < len(data) and data[at + 1] == _NEWLINE
        start = at + 2 if is_crlf else at + 1
        lines += 1
    return keys[:count], texts, lines, -1


@kernel
def number_keys(slots: Ints, known: int, keys: Ints, numbers: Numbers) -> Ints:
    """Gives each key its node's number, and returns the places of those that are new.

    A slot is a key and its number.
    """
    shift, last = np.uint64(64 - int(np.log2(len(slots)) + 0.5)), len(slots) - 1
    fresh, count = np.empty(len(keys), np.int64), 0
    homes, held = np.empty(_TOGETHER, np.int64), np.empty(_TOGETHER, np.int64)
    for start in range(0, len(keys), _TOGETHER):
        batch = keys[start : start + _TOGETHER]
        for place in range(len(batch)):
            mixed = np.uint64(batch[place]) * np.uint64(0x9E3779B97F4A7C15)
            home = (mixed ^ mixed >> np.uint64(32)) * np.uint64(0xBF58476D1CE4E5B9) >> shift
            homes[place], held[place] = home, slots[home, 0]
        for place in range(len(batch)):
            slot = homes[place]
            if held[place] != batch[place]:
                while slots[slot, 0] != batch[place] and slots[slot, 0] != NO_KEY:
                    slot = (slot + 1) & last
                if slots[slot, 0] == NO_KEY:
                    slots[slot, 0], slots[slot, 1], fresh[count] = batch[place], known + count, start + place
                    count += 1
            numbers[start + place] = slots[slot, 1]
    return fresh[:count].copy()


@kernel
def pack_incoming(pairs: Ints, halves: Numbers, nodes: int, keeps_loops: bool) -> Ints:
    """Turns ascending `target << 32 | source` into each node's distinct sources, in place. Returns where they start.

    `halves` is the same memory as `pairs`.
    """
    starts, count, previous = np.zeros(nodes + 1, np.int64), 0, -1
    for place in range(len(pairs)):
        pair = pairs[place]
        if pair != previous and (keeps_loops or pair >> 32 != pair & 0xFFFFFFFF):
            halves[count] = pair & 0xFFFFFFFF
            starts[(pair >> 32) + 1] += 1
            count += 1
        previous = pair
    return np.cumsum(starts)
