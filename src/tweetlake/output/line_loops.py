# mypy cannot follow an intrinsic, which is declared with one more argument than it is called with.
# mypy: disable-error-code="call-arg, arg-type, no-any-return, assignment, return-value"
"""The compiled writer of CSV and JSON lines. It gives the bytes that `csv_rows` and `json_rows` give.

It reads a batch's buffers from one array, and a row of its plan says where a column's are. Bytes are copied a chunk at
a time, so both that array and the output end in `PADDING` spare bytes.
"""

from itertools import accumulate

import numpy as np
import pyarrow as pa
from numba.cpython.unsafe.numbers import trailing_zeros

from tweetlake.output.cells import is_text_list
from tweetlake.output.line_layout import JSON, SAFE_CSV, Layout
from tweetlake.runtime.arrays import Ints, Numbers
from tweetlake.runtime.chunks import PADDING, byte_finder, copy_chunk, word_at
from tweetlake.runtime.kernels import inlined, kernel, plain_kernel

# The kinds of column. `_READY` is text that is written as it is, and `_END` is no more than the bytes before it.
_TEXT, _INTEGER, _FLAG, _TIME, _TEXTS, _READY, _END = range(7)
_KINDS = {pa.string().id: _TEXT, pa.int64().id: _INTEGER, pa.bool_().id: _FLAG}
# The places in a row of the plan. A column without nulls has -1 for `_VALID`.
_KIND, _BEFORE, _BEFORE_END, _VALID, _VALUES, _BYTES, _ITEM_VALID, _ITEM_BOUNDS = range(8)
# Those of Arrow's buffers, by how many a column has.
_BUFFERS = {2: (_VALID, _VALUES), 3: (_VALID, _VALUES, _BYTES), 5: (_VALID, _VALUES, _ITEM_VALID, _ITEM_BOUNDS, _BYTES)}
_QUOTE, _APOSTROPHE, _BACKSLASH, _COMMA, _MINUS, _ZERO, _OPEN, _CLOSE, _COLON, _DOT, _T, _Z = b"\"'\\,-0[]:.TZ"
_NULL, _TRUE, _FALSE, _UNICODE, _HEX = (
    np.frombuffer(word.ljust(PADDING), np.uint8) for word in (b"null", b"true", b"false", b"\\u00", b"0123456789abcdef")
)
_PAIRS = np.frombuffer(b"".join(b"%02d" % number for number in range(100)), np.uint8)
_ESCAPES = np.zeros(256, np.uint8)
_ESCAPES[list(b'"\\\b\f\n\r\t')] = list(b'"\\bfnrt')
_STARTS_FORMULA = np.zeros(256, np.bool_)
_STARTS_FORMULA[list(b"=+-@\t\r")] = True
_DAY = 86_400_000_000
# The years 1 to 9999.
_EARLIEST, _LATEST = -719_162 * _DAY, 2_932_897 * _DAY - 1
# The most that is written for a byte of text (\u0000), and for a value or an item besides (a time in quotes).
_MOST_FOR_BYTE, _MOST_FOR_VALUE = 6, 29
_escaped_in_json, _quoted_in_csv, _quotes = byte_finder(b'"\\', below=32), byte_finder(b'",;\t\r\n'), byte_finder(b'"')


def lines_of(batch: pa.RecordBatch, layout: Layout) -> memoryview:
    kinds, columns, leads = [], [], [b""]
    for column, separator in zip(batch.columns, layout.between, strict=False):
        leads[-1] += separator
        if column.null_count == len(batch):
            leads[-1] += layout.null
        else:
            kinds.append(_kind_of(column))
            columns.append(layout.cells(column) if kinds[-1] == _READY else column)
            leads.append(b"")
    leads[-1] += layout.between[-1]
    # Serialising puts the buffers side by side, and leaves out what lies beyond a slice.
    kept = pa.RecordBatch.from_arrays(columns, [""] * len(columns))
    packed = kept.serialize()
    base, fixed = packed.address, [*leads, layout.null]
    bounds = list(accumulate(map(len, fixed), initial=packed.size))
    plan = np.full((len(leads), _ITEM_BOUNDS + 1), -1, np.int64)
    plan[:, _KIND], plan[:, _BEFORE], plan[:, _BEFORE_END] = [*kinds, _END], bounds[:-2], bounds[1:-1]
    room = len(batch) * (bounds[-1] - bounds[0] + len(columns) * _MOST_FOR_VALUE) + 3 * PADDING
    for step, kind, column in zip(plan, kinds, pa.ipc.read_record_batch(packed, kept.schema).columns, strict=False):
        buffers = column.buffers()
        for place, buffer in zip(_BUFFERS[len(buffers)], buffers, strict=True):
            if buffer:
                step[place] = buffer.address - base
        if kind in (_TEXT, _READY, _TEXTS):
            room += len(buffers[-1] or b"") * (1 if kind == _READY else _MOST_FOR_BYTE)
            step[_BYTES] = max(step[_BYTES], 0)
        if kind == _TEXTS:
            # CSV first writes a list as JSON, at the far end.
            room += len(buffers[-1] or b"") * _MOST_FOR_BYTE + (len(column.values) + 1) * _MOST_FOR_VALUE
    data = np.concatenate([np.frombuffer(part, np.uint8) for part in (packed, b"".join(fixed) + bytes(PADDING))])
    # Arrow's allocator keeps freed memory, so that the next batch need not fault it in again.
    out = np.frombuffer(pa.allocate_buffer(room), np.uint8)
    return out[: _write(data, plan, len(batch), layout.style, (bounds[-2], bounds[-1]), out)].data


def _kind_of(column: pa.Array) -> int:
    if pa.types.is_timestamp(column.type) and column.type.unit == "us":
        # Whatever lies under a null is looked at too, which at worst takes the slower way.
        times = np.frombuffer(column.buffers()[1], np.int64, len(column), 8 * column.offset)
        return _TIME if times.min() >= _EARLIEST and times.max() <= _LATEST else _READY
    return _TEXTS if is_text_list(column.type) else _KINDS.get(column.type.id, _READY)


@inlined
def _is_set(data: Numbers, bits: int, number: int) -> bool:
    return bits < 0 or (data[np.uint64(bits + (number >> 3))] >> (number & 7)) & 1 != 0


@inlined
def _span(data: Numbers, bounds: int, number: int, base: int) -> tuple[int, int]:
    both = np.int64(word_at(data, bounds + 4 * number))
    return base + (both & 0xFFFFFFFF), base + (both >> 32)


@inlined
def _put(byte: int, out: Numbers, at: int) -> int:
    out[np.uint64(at)] = byte
    return at + 1


@inlined
def _copy(data: Numbers, start: int, stop: int, out: Numbers, at: int) -> int:
    copy_chunk(data, start, out, at)
    done = PADDING
    while done < stop - start:
        copy_chunk(data, start + done, out, at + done)
        done += PADDING
    return at + stop - start


@inlined
def _run(found: int, left: int) -> int:
    """How many bytes of a chunk come before the first that was found, and at most `left`."""
    return np.int64(trailing_zeros(np.uint64(found) | np.uint64(1) << np.uint64(min(left, PADDING))))


@plain_kernel
def _json_text(data: Numbers, start: int, stop: int, out: Numbers, at: int) -> int:
    at = _put(_QUOTE, out, at)
    while start < stop:
        copy_chunk(data, start, out, at)
        run = _run(_escaped_in_json(data, start), stop - start)
        start, at = start + run, at + run
        if run < PADDING and start < stop:
            byte, start = data[start], start + 1
            if _ESCAPES[byte]:
                at = _put(_ESCAPES[byte], out, _put(_BACKSLASH, out, at))
            else:
                copy_chunk(_UNICODE, 0, out, at)
                at = _put(_HEX[byte & 15], out, _put(_HEX[byte >> 4], out, at + 4))
    return _put(_QUOTE, out, at)


@plain_kernel
def _csv_text(data: Numbers, start: int, stop: int, is_safe: bool, out: Numbers, at: int) -> int:
    first = unquoted = start
    while unquoted < stop:
        run = _run(_quoted_in_csv(data, unquoted), stop - unquoted)
        unquoted += run
        if run < PADDING:
            break
    is_quoted = unquoted < stop or start == stop
    if is_quoted:
        at = _put(_QUOTE, out, at)
    while first < stop and data[np.uint64(first)] == _APOSTROPHE:
        first += 1
    if is_safe and first < stop and _STARTS_FORMULA[data[np.uint64(first)]]:
        at = _put(_APOSTROPHE, out, at)
    if not is_quoted:
        return _copy(data, start, stop, out, at)
    while start < stop:
        copy_chunk(data, start, out, at)
        run = _run(_quotes(data, start), stop - start)
        start, at = start + run, at + run
        if run < PADDING and start < stop:
            start, at = start + 1, _put(_QUOTE, out, _put(_QUOTE, out, at))
    return _put(_QUOTE, out, at)


@plain_kernel
def _texts(data: Numbers, step: Ints, row: int, out: Numbers, at: int) -> int:
    first, last = _span(data, step[_VALUES], row, 0)
    at = _put(_OPEN, out, at)
    for item in range(first, last):
        if item > first:
            at = _put(_COMMA, out, at)
        if _is_set(data, step[_ITEM_VALID], item):
            start, stop = _span(data, step[_ITEM_BOUNDS], item, step[_BYTES])
            at = _json_text(data, start, stop, out, at)
        else:
            copy_chunk(_NULL, 0, out, at)
            at += 4
    return _put(_CLOSE, out, at)


@plain_kernel
def _integer(value: int, out: Numbers, at: int) -> int:
    if value < 0:
        at = _put(_MINUS, out, at)
    ten, rest = np.uint64(10), np.uint64(abs(value))
    digits, bound = 1, ten
    while rest >= bound:
        digits, bound = digits + 1, bound * ten
    for place in range(at + digits - 1, at - 1, -1):
        out[np.uint64(place)] = np.uint64(_ZERO) + rest % ten
        rest //= ten
    return at + digits


@plain_kernel
def _pair(number: int, out: Numbers, at: int) -> int:
    return _put(_PAIRS[np.uint64(2 * number + 1)], out, _put(_PAIRS[np.uint64(2 * number)], out, at))


@plain_kernel
def _time(value: int, out: Numbers, at: int) -> int:
    # Howard Hinnant's `civil_from_days`: years start in March, and 400 of them have 146,097 days.
    days, seconds, micros = value // _DAY + 719_468, value % _DAY // 1_000_000, value % 1_000_000
    of_era = days % 146_097
    year = (of_era - of_era // 1460 + of_era // 36_524 - of_era // 146_096) // 365
    of_year = of_era - (365 * year + year // 4 - year // 100)
    month = (5 * of_year + 2) // 153
    year += days // 146_097 * 400 + (month >= 10)
    at = _put(_MINUS, out, _pair(year % 100, out, _pair(year // 100, out, at)))
    at = _put(_MINUS, out, _pair((month + 2) % 12 + 1, out, at))
    at = _put(_T, out, _pair(of_year - (153 * month + 2) // 5 + 1, out, at))
    at = _put(_COLON, out, _pair(seconds // 3600, out, at))
    at = _put(_COLON, out, _pair(seconds // 60 % 60, out, at))
    at = _pair(seconds % 60, out, at)
    if micros:
        at = _pair(micros // 10_000, out, _put(_DOT, out, at))
        at = _pair(micros % 100, out, _pair(micros // 100 % 100, out, at))
    return _put(_Z, out, at)


@kernel
def _write(data: Numbers, plan: Ints, rows: int, style: int, null: tuple[int, int], out: Numbers) -> int:
    return _write_rows(data, plan, rows, style, null, out)


@plain_kernel
def _write_rows(data: Numbers, plan: Ints, rows: int, style: int, null: tuple[int, int], out: Numbers) -> int:
    at = np.int64(0)
    for row in range(rows):
        for column in range(len(plan)):
            step = plan[column]
            kind, values = step[_KIND], step[_VALUES]
            at = _copy(data, step[_BEFORE], step[_BEFORE_END], out, at)
            if not _is_set(data, step[_VALID], row):
                at = _copy(data, null[0], null[1], out, at)
            elif kind in (_TEXT, _READY):
                start, stop = _span(data, values, row, step[_BYTES])
                if kind == _READY:
                    at = _copy(data, start, stop, out, at)
                elif style == JSON:
                    at = _json_text(data, start, stop, out, at)
                else:
                    at = _csv_text(data, start, stop, style == SAFE_CSV, out, at)
            elif kind == _INTEGER:
                at = _integer(np.int64(word_at(data, values + 8 * row)), out, at)
            elif kind == _FLAG:
                is_true = _is_set(data, values, row)
                copy_chunk(_TRUE if is_true else _FALSE, 0, out, at)
                at += 5 - is_true
            elif kind == _TIME:
                # The quotes stay only in JSON.
                out[at] = _QUOTE
                at = _time(np.int64(word_at(data, values + 8 * row)), out, at + (style == JSON))
                out[at] = _QUOTE
                at += style == JSON
            elif kind == _TEXTS:
                start = at
                at = _texts(data, step, row, out, at)
                size = at - start
                if style != JSON and size > 2:
                    aside = len(out) - PADDING - size
                    _copy(out, start, at, out, aside)
                    at = _csv_text(out, aside, aside + size, style == SAFE_CSV, out, start)
    return at
