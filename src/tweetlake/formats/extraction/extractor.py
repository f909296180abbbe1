# mypy cannot follow an intrinsic, which is declared with one more argument than it is called with.
# mypy: disable-error-code="call-arg, arg-type, no-any-return, assignment, return-value"
# ruff: noqa: SIM109
"""The compiled reader of JSON. It checks all of a record, keeps the listed fields, and gives up on whatever it doubts.

A record is first copied, with a zero byte after it. No token can hold that byte, so no position passes it, and no read
goes further than `PADDING` beyond a position. A position of `DOUBT` ends the record.
"""

from typing import Any

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from tweetlake.formats.extraction.fields import (
    BUCKET_BITS,
    COUNT,
    FLAG,
    ID,
    INNER,
    KEY_LENGTH,
    KEY_START,
    KIND,
    LIST,
    MIXER,
    OBJECT,
    OWNER,
    REAL,
    SKIPPED,
    SLOT,
    SLOTS,
    TEXT,
)
from tweetlake.runtime.arrays import Ints, Numbers
from tweetlake.runtime.chunks import PADDING, byte_finder, copy_chunk, word_at
from tweetlake.runtime.kernels import inlined, kernel, plain_kernel

DOUBT = -1
_MAX_DEPTH = 64
_MAX_ITEMS = 1 << 14
_QUOTE, _BACKSLASH, _COLON, _COMMA, _NEWLINE, _RETURN, _SPACE, _TAB, _MINUS, _PLUS, _DOT, _ZERO = b'"\\:,\n\r \t-+.0'
_OPEN_OBJECT, _CLOSE_OBJECT, _OPEN_LIST, _CLOSE_LIST, _E, _U = b"{}[]eu"
_NULL, _TRUE, _FALSE = (int.from_bytes(word, "little") for word in (b"null", b"true", b"false"))
_ESCAPED = np.zeros(256, np.uint8)
_ESCAPED[list(b'"\\/bfnrt')] = list(b'"\\/\b\f\n\r\t')
# A byte that is no digit makes the sum of four negative.
_HEX = np.full(256, -(1 << 20), np.int64)
_HEX[list(b"0123456789abcdefABCDEF")] = [*range(16), *range(10, 16)]
# The least character that UTF-8 writes in so many bytes.
_LEAST = np.array([0, 0, 0x80, 0x800, 0x10000])
_special_bits, _newline_bits = byte_finder(b'"\\', below=_SPACE, beyond_ascii=True), byte_finder(b"\n")


@inlined
def _byte(text: Numbers, position: int) -> int:
    # An unsigned index spares the test for a negative one.
    return np.int64(text[np.uint64(position)])


@inlined
def _first_bytes(text: Numbers, position: int, count: int) -> Any:
    """Up to eight bytes as a number."""
    word = word_at(text, position)
    return word if count >= 8 else word & ((np.uint64(1) << np.uint64(8 * count)) - np.uint64(1))


@inlined
def _after_space(text: Numbers, position: int) -> int:
    byte = _byte(text, position)
    while byte <= _SPACE and (byte == _SPACE or byte == _NEWLINE or byte == _RETURN or byte == _TAB):
        position += 1
        byte = _byte(text, position)
    return position


@inlined
def _after_digits(text: Numbers, position: int) -> int:
    while _ZERO <= _byte(text, position) <= _ZERO + 9:
        position += 1
    return position


@inlined
def _next_special(text: Numbers, position: int) -> int:
    bits = _special_bits(text, position)
    while not bits:
        position += PADDING
        bits = _special_bits(text, position)
    return position + np.int64(trailing_zeros(bits))


@inlined
def _hex(text: Numbers, position: int) -> int:
    value = 0
    for place in range(4):
        value = 16 * value + _HEX[text[np.uint64(position + place)]]
    return value


@plain_kernel
def _character(text: Numbers, position: int) -> tuple[int, int]:
    """The character that a \\u escape or several bytes of UTF-8 stand for, and the position after it."""
    lead = _byte(text, position)
    if lead == _BACKSLASH and _byte(text, position + 1) == _U:
        code, end = _hex(text, position + 2), position + 6
        if 0xD800 <= code < 0xDC00 and _byte(text, end) == _BACKSLASH and _byte(text, end + 1) == _U:
            low = _hex(text, end + 2)
            if 0xDC00 <= low < 0xE000:
                code, end = 0x10000 + ((code - 0xD800) << 10) + low - 0xDC00, end + 6
    elif 0xC2 <= lead <= 0xF4:
        size = 2 + (lead >= 0xE0) + (lead >= 0xF0)
        code, end = lead & (0x7F >> size), position + size
        for place in range(position + 1, end):
            if _byte(text, place) >> 6 != 2:
                return 0, DOUBT
            code = code << 6 | _byte(text, place) & 63
        if code < _LEAST[size]:
            return 0, DOUBT
    else:
        return 0, DOUBT
    return code, DOUBT if code < 0 or code > 0x10FFFF or 0xD800 <= code < 0xE000 else end


@inlined
def _after_string(text: Numbers, position: int) -> int:
    while position != DOUBT:
        position = _next_special(text, position)
        byte = _byte(text, position)
        if byte == _QUOTE:
            return position + 1
        if byte == _BACKSLASH and _ESCAPED[text[np.uint64(position + 1)]]:
            position += 2
        else:
            position = _character(text, position)[1]
    return DOUBT


@inlined
def _copy_string(text: Numbers, position: int, heap: Numbers, at: int) -> tuple[int, int]:
    """Unescapes a string into the heap. Returns the positions after it in both."""
    while position != DOUBT:
        copy_chunk(text, position, heap, at)
        bits = _special_bits(text, position)
        step = np.int64(trailing_zeros(bits)) if bits else PADDING
        position, at = position + step, at + step
        if not bits:
            continue
        byte = _byte(text, position)
        if byte == _QUOTE:
            return position + 1, at
        escaped = _ESCAPED[text[np.uint64(position + 1)]] if byte == _BACKSLASH else 0
        if escaped:
            heap[np.uint64(at)] = escaped
            position, at = position + 2, at + 1
            continue
        code, position = _character(text, position)
        more = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000)
        heap[np.uint64(at)] = code >> 6 * more | (0xFF80 >> more if more else 0)
        for place in range(1, more + 1):
            heap[np.uint64(at + place)] = 0x80 | code >> 6 * (more - place) & 63
        at += more + 1
    return DOUBT, at


@inlined
def _after_number(text: Numbers, position: int) -> tuple[int, bool, bool]:
    """The position after a number, whether it is only digits, and whether it has an exponent."""
    start = position + (_byte(text, position) == _MINUS)
    end = digits_end = _after_digits(text, start)
    is_valid = end > start and (end == start + 1 or _byte(text, start) != _ZERO)
    if _byte(text, end) == _DOT:
        end = _after_digits(text, end + 1)
        is_valid &= end > digits_end + 1
    has_exponent = _byte(text, end) | 32 == _E
    if has_exponent:
        sign = _byte(text, end + 1)
        exponent = end + 1 + (sign == _MINUS or sign == _PLUS)
        end = _after_digits(text, exponent)
        is_valid &= end > exponent
    return end if is_valid else DOUBT, start == position and end == digits_end, has_exponent


@inlined
def _field_of_key(
    text: Numbers, start: int, length: int, shape: int, fields: Numbers, buckets: Numbers, keys: Numbers
) -> int:
    mixed = (_first_bytes(text, start, length) + np.uint64(length + (shape << 6))) * np.uint64(MIXER)
    bucket = np.int64(mixed >> np.uint64(64 - BUCKET_BITS))
    while True:
        field = np.uint64(buckets[np.uint64(bucket)])
        if not field:
            return 0
        if fields[field, KEY_LENGTH] == length and fields[field, OWNER] == shape:
            done, key = 0, fields[field, KEY_START]
            while done < length and (
                _first_bytes(text, start + done, length - done) == _first_bytes(keys, key + done, length - done)
            ):
                done += 8
            if done >= length:
                return np.int64(field)
        bucket = (bucket + 1) & ((1 << BUCKET_BITS) - 1)


@plain_kernel
def _read(
    text: Numbers,
    position: int,
    stop: int,
    field: int,
    fields: Numbers,
    buckets: Numbers,
    keys: Numbers,
    slots: Numbers,
    bounds: Numbers,
    heap: Numbers,
    used: Numbers,
    stack: Numbers,
    items: Numbers,
) -> int:
    """Reads one record onto the tape, and returns its value. A doubted one gives 0 and leaves `used` as it was."""
    free, texts = used[0], used[1]
    depth = waiting = 0
    # The innermost open object or list: its field, its closing byte, and where its slots or waiting items start.
    outer = closer = start = 0
    while True:
        position = _after_space(text, position)
        byte, kind = _byte(text, position), fields[np.uint64(field), KIND]
        value, is_complete = 0, True
        if byte == _QUOTE and kind == SKIPPED:
            position = _after_string(text, position + 1)
        elif byte == _QUOTE:
            if (kind != TEXT and kind != ID) or texts + 1 >= len(bounds):
                return 0
            position, bounds[texts + 1] = _copy_string(text, position + 1, heap, np.int64(bounds[texts]))
            value, texts = texts, texts + 1
        elif byte == _OPEN_OBJECT or byte == _OPEN_LIST:
            size = fields[np.uint64(field), SLOTS]
            is_expected = kind == SKIPPED or kind == (OBJECT if byte == _OPEN_OBJECT else LIST)
            if not is_expected or depth == _MAX_DEPTH or free + size > len(slots):
                return 0
            stack[depth, 0], stack[depth, 1], stack[depth, 2] = outer, closer, start
            depth, outer, closer, start = depth + 1, field, byte + 2, free if kind == OBJECT else waiting
            for slot in range(free, free + size):
                slots[np.uint64(slot)] = 0
            free += size
            position = _after_space(text, position + 1)
            is_complete = False
        elif _first_bytes(text, position, 4) == _NULL:
            if kind != SKIPPED and closer != _CLOSE_OBJECT:
                return 0
            position += 4
        elif _first_bytes(text, position, 5) == _FALSE or _first_bytes(text, position, 4) == _TRUE:
            if kind != SKIPPED and kind != FLAG:
                return 0
            is_true = np.int64(byte == _TRUE & 255)
            value, position = ~is_true, position + 5 - is_true
        else:
            end, is_whole, has_exponent = _after_number(text, position)
            if end == DOUBT:
                return 0
            if kind == COUNT and is_whole and end - position <= 18:
                for place in range(position, end):
                    value = 10 * value + _byte(text, place) - _ZERO
                value = ~value
            elif (kind == ID and is_whole) or (kind == REAL and not has_exponent):
                if end - position > PADDING or texts + 1 >= len(bounds):
                    return 0
                copy_chunk(text, position, heap, np.int64(bounds[texts]))
                bounds[texts + 1] = bounds[texts] + end - position
                value, texts = texts, texts + 1
            elif kind != SKIPPED:
                return 0
            position = end
        if position == DOUBT:
            return 0

        # Stores the value, and then each object or list that ends after it.
        while True:
            if is_complete:
                position = _after_space(text, position)
                if not depth:
                    if position != stop:
                        return 0
                    used[0], used[1] = free, texts
                    return value
                if field and closer == _CLOSE_OBJECT:
                    slot = np.uint64(start + fields[np.uint64(field), SLOT])
                    # A key that comes twice.
                    if slots[slot]:
                        return 0
                    slots[slot] = value
                elif field:
                    if waiting == len(items):
                        return 0
                    items[waiting], waiting = value, waiting + 1
                if _byte(text, position) == _COMMA:
                    position = _after_space(text, position + 1)
                    break
                if _byte(text, position) != closer:
                    return 0
            elif _byte(text, position) != closer:
                break
            value = start
            if outer and closer == _CLOSE_LIST:
                if free + waiting - start >= len(slots):
                    return 0
                value, slots[free] = free, waiting - start
                for item in range(start, waiting):
                    slots[free + 1 + item - start] = items[item]
                free, waiting = free + 1 + waiting - start, start
            position, field, is_complete, depth = position + 1, outer, True, depth - 1
            outer, closer, start = stack[depth, 0], stack[depth, 1], stack[depth, 2]

        # Finds the field of the next value. Inside what is skipped, that is 0.
        field = fields[np.uint64(outer), INNER]
        if closer == _CLOSE_OBJECT:
            if _byte(text, position) != _QUOTE:
                return 0
            key = position + 1
            position = _next_special(text, key) + 1
            if _byte(text, position - 1) != _QUOTE:
                # An escape could spell a listed key.
                position = DOUBT if outer else _after_string(text, key)
                if position == DOUBT:
                    return 0
            elif outer:
                field = _field_of_key(text, key, position - 1 - key, field, fields, buckets, keys)
            position = _after_space(text, position)
            if _byte(text, position) != _COLON:
                return 0
            position += 1


@kernel
def extract(
    data: Numbers,
    starts: Numbers,
    stops: Numbers,
    records: Numbers,
    root: int,
    fields: Numbers,
    buckets: Numbers,
    keys: Numbers,
    slots: Numbers,
    bounds: Numbers,
    heap: Numbers,
    used: Numbers,
) -> Ints:
    """Reads the records at these spans onto a tape, as the field `root`, and copies them end to end into `records`.

    `records`, and the free part of `heap`, need room for all the spans and twice `PADDING`.
    """
    roots = np.zeros(len(starts), np.int64)
    stack, items = np.empty((_MAX_DEPTH, 3), np.int64), np.empty(_MAX_ITEMS, np.int64)
    at = 0
    for number in range(len(starts)):
        record = data[starts[number] : stops[number]]
        copy = records[at : at + len(record) + 1]
        for place in range(len(record)):
            copy[place] = record[place]
        copy[len(record)] = 0
        roots[number] = _read(
            records, at, at + len(record), root, fields, buckets, keys, slots, bounds, heap, used, stack, items
        )
        at += len(record)
    return roots


@kernel
def newlines(data: Numbers) -> Ints:
    found, count = np.empty(1024, np.int64), 0
    whole = len(data) - len(data) % PADDING
    for start in range(0, whole, PADDING):
        bits = _newline_bits(data, start)
        if bits and count + PADDING > len(found):
            found = np.concatenate((found, found))
        while bits:
            found[count], count = start + np.int64(trailing_zeros(bits)), count + 1
            bits &= bits - np.uint64(1)
    return np.concatenate((found[:count], whole + np.flatnonzero(data[whole:] == _NEWLINE)))
