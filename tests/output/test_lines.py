"""Large exports go through compiled code, and must give the bytes that small ones give."""

import io
import os
import subprocess
import sys
from decimal import Decimal
from unittest.mock import patch

import pyarrow as pa
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from tweetlake.output import lines
from tweetlake.output.formats import write_to

PIECES = st.sampled_from([*"\"\\,;'=+-@\t\r\n\0\x1f\x7f é\u2028😀", "a" * 15, "b" * 31])
TEXT = st.text() | st.lists(PIECES).map("".join)
YEAR_1, YEAR_10000 = -62_135_596_800 * 10**6, 253_402_300_800 * 10**6
VALUES = {
    pa.string(): TEXT,
    pa.int64(): st.integers(-(2**63), 2**63 - 1) | st.sampled_from([-(2**63), 9, 10, 10**18]),
    pa.bool_(): st.booleans(),
    pa.timestamp("us", "UTC"): st.integers(YEAR_1 - 1, YEAR_10000) | st.integers(0, 2**32).map(lambda s: s * 10**6),
    pa.timestamp("ns"): st.integers(0, 2**62),
    pa.list_(pa.string()): st.lists(st.none() | TEXT, max_size=4),
    pa.list_(pa.float64()): st.lists(st.floats(), max_size=3),
    pa.float64(): st.floats(),
    pa.int8(): st.integers(-128, 127),
    pa.uint64(): st.integers(0, 2**64 - 1),
    pa.binary(): st.binary(),
    pa.large_string(): TEXT,
    pa.decimal128(9, 2): st.integers(-9999, 9999).map(lambda cents: Decimal(cents) / 100),
    pa.null(): st.none(),
}


@st.composite
def tables(draw):
    rows = draw(st.integers(1, 12))
    kinds = draw(st.lists(st.sampled_from(list(VALUES)), min_size=1, max_size=5))
    columns = [pa.array(draw(st.lists(st.none() | VALUES[k], min_size=rows, max_size=rows)), k) for k in kinds]
    table = pa.table(columns, [draw(TEXT) for _ in kinds]).slice(draw(st.integers(0, rows - 1)))
    return pa.Table.from_batches(table.to_batches(draw(st.integers(1, 12))))


def written(table, name, few_bytes, exact=False):
    with patch.object(lines, "_FEW_BYTES", few_bytes):
        write_to(table, file := io.BytesIO(), name, exact=exact)
    return file.getvalue()


@settings(deadline=None, max_examples=300)
@given(tables())
@example(pa.table({"longest": [["\0" * 999]], "too": ["\0" * 999]}))
@example(pa.table({"items": [[None, ""] * 999, ['"' * 999]]}))
def test_both_ways_give_the_same_bytes(table):
    for name, exact in (("csv", False), ("csv", True), ("jsonl", False), ("json", False)):
        assert written(table, name, -1, exact) == written(table, name, 2**62, exact)


def test_the_compiled_way_stays_inside_its_buffers(tmp_path):
    program = f"import {__name__} as tests; tests.test_both_ways_give_the_same_bytes()"
    checked = {"NUMBA_BOUNDSCHECK": "1", "NUMBA_CACHE_DIR": str(tmp_path), "PYTHONPATH": os.pathsep.join(sys.path)}
    subprocess.run([sys.executable, "-c", program], env=os.environ | checked, check=True)


@pytest.mark.parametrize("name", ["csv", "jsonl"])
def test_every_day_of_four_centuries_and_a_change_of_ways_midway(name):
    days = pa.array(range(-146_097 * 43_200, 146_097 * 43_200, 86_399), pa.timestamp("s")).cast(pa.timestamp("us"))
    table = pa.Table.from_batches(pa.table({"time": days}).to_batches(1000))
    assert written(table, name, 8 * 1000 * (lines._BATCHES_AHEAD + 3)) == written(table, name, 2**62)
