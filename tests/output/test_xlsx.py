import io
import warnings
from datetime import UTC, datetime
from decimal import Decimal

import openpyxl
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from openpyxl.utils.escape import unescape
from python_calamine import CalamineWorkbook

from tweetlake import TweetlakeError
from tweetlake.output import xlsx
from tweetlake.output.formats import write_to

PIECES = st.sampled_from([*"=<>&\"' \t\r\n\0\x1f_\uffff😀", "_x0041_", "_x0041", "]]>", "</t></is><f>1</f>", "&amp;"])


def workbook(table):
    write_to(table, file := io.BytesIO(), "xlsx")
    return io.BytesIO(file.getvalue())


@settings(deadline=None)
@given(st.lists(st.text(min_size=1) | st.lists(PIECES, min_size=1).map("".join), min_size=1, max_size=5))
def test_any_text_comes_back_as_text(texts):
    table = pa.table({texts[0]: texts})
    cells = [cell for (cell,) in openpyxl.load_workbook(workbook(table)).active.iter_rows()]
    assert [(cell.data_type, unescape(cell.value)) for cell in cells] == [("s", text) for text in (texts[0], *texts)]
    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
        rows = CalamineWorkbook.from_filelike(workbook(table)).get_sheet_by_index(0).to_python()
    assert rows == [[text] for text in (texts[0], *texts)]


def test_each_type_has_its_kind_of_cell():
    columns = {
        "count": ([-3, None], [-3, None]),
        "large": ([10**15, 10**15 - 1], [str(10**15), 10**15 - 1]),
        "share": ([0.1 + 0.2, float("nan")], [0.1 + 0.2, None]),
        "sum": ([Decimal("2.5"), Decimal(4)], [2.5, 4]),
        "flag": ([True, False], [True, False]),
        "time": ([datetime(2012, 10, 29, tzinfo=UTC), None], ["2012-10-29T00:00:00Z", None]),
        "tags": ([["é", None], []], ['["é",null]', "[]"]),
        "raw": ([None, b"<a>"], [None, "<a>"]),
        **{f"empty {number}": ([None, None], [None, None]) for number in range(30)},
        "last": (["=1", ""], ["=1", ""]),
    }
    table = pa.table({name: values for name, (values, _) in columns.items()})
    sheet = openpyxl.load_workbook(workbook(table)).active
    assert {name: cells for name, *cells in sheet.iter_cols(values_only=True)} == {
        name: cells for name, (_, cells) in columns.items()
    }
    assert sheet.freeze_panes == "A2" and sheet["E2"].value is True
    assert openpyxl.load_workbook(workbook(table), read_only=True).active.calculate_dimension() == "A1:AM3"


@pytest.mark.parametrize(("rows", "sheets"), [(0, [[]]), (3, [[0, 1, 2]]), (7, [[0, 1, 2], [3, 4, 5], [6]])])
def test_rows_go_on_to_further_sheets(monkeypatch, rows, sheets):
    monkeypatch.setattr(xlsx, "_SHEET_ROWS", 3)
    book = openpyxl.load_workbook(workbook(pa.table({"n": pa.array(range(rows), pa.int64())})))
    assert [[cell.value for cell in sheet["A"]] for sheet in book] == [["n", *numbers] for numbers in sheets]


def test_a_text_that_excel_cannot_hold_is_refused():
    with pytest.raises(TweetlakeError, match="Row 2 has a value of more than 32,767"):
        workbook(pa.table({"text": ["é" * 32_767, "a" * 32_768]}))
