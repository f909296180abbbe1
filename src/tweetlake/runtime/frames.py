"""Tables of pandas, Polars and other libraries, as Arrow tables of the types that tweetlake itself uses."""

from typing import Any, Protocol

import pyarrow as pa

from tweetlake.errors import UsageError, require


class Frame(Protocol):
    """A table that offers Arrow's stream interface, as those of pandas, Polars, DuckDB and Arrow do."""

    def __arrow_c_stream__(self, requested_schema: Any = None) -> Any: ...


def is_frame(value: object) -> bool:
    """A single column has the stream interface too, and may well list file names. Polars' lazy frames `collect`."""
    kind = type(value)
    is_table = hasattr(kind, "columns") or hasattr(kind, "schema")
    return is_table and (hasattr(kind, "__arrow_c_stream__") or hasattr(kind, "collect_schema"))


def from_frame(frame: Any) -> pa.Table:
    if not is_frame(frame):
        raise UsageError(f"This takes a pandas, Polars or Arrow table, and a {type(frame).__name__} is not one.")
    if hasattr(frame, "reset_index"):
        table = _from_pandas(frame)
    else:
        table = pa.table(frame if hasattr(frame, "__arrow_c_stream__") else frame.collect())
    return table.cast(pa.schema((field.name, _usual(field.type)) for field in table.schema), safe=False)


def to_pandas(table: pa.Table) -> Any:
    """Whole numbers and booleans keep their type where some are unknown."""
    require("frames", "pandas")
    import pandas as pd

    return table.to_pandas(types_mapper={pa.int64(): pd.Int64Dtype(), pa.bool_(): pd.BooleanDtype()}.get)


def to_polars(table: pa.Table) -> Any:
    require("frames", "polars")
    import polars as pl

    return pl.from_arrow(table)


def _from_pandas(frame: Any) -> pa.Table:
    """An index with a name, such as `id`, is a column. One without only numbers the rows."""
    if named := [name for name in frame.index.names if name is not None and name not in frame.columns]:
        frame = frame.reset_index(level=named)
    columns = []
    for _, cells in frame.items():
        try:
            columns.append(pa.array(cells, from_pandas=True))
        except (pa.ArrowException, OverflowError):
            # A column of objects may mix numbers and text, as one read from a spreadsheet does.
            columns.append(pa.array(cells.astype("string"), from_pandas=True))
    return pa.table(columns, names=list(map(str, frame.columns)))


def _usual(kind: pa.DataType) -> pa.DataType:
    if pa.types.is_dictionary(kind):
        return _usual(kind.value_type)
    if pa.types.is_large_list(kind) or pa.types.is_list(kind):
        return pa.list_(_usual(kind.value_type))
    if pa.types.is_struct(kind):
        return pa.struct((field.name, _usual(field.type)) for field in kind)
    if pa.types.is_timestamp(kind):
        return pa.timestamp("us", kind.tz)
    if pa.types.is_large_string(kind) or pa.types.is_string_view(kind):
        return pa.string()
    return pa.binary() if pa.types.is_large_binary(kind) or pa.types.is_binary_view(kind) else kind
