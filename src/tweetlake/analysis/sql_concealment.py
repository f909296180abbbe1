"""Concealment in the SQL view, by functions that DuckDB calls only for the columns and rows that a statement uses."""

from collections.abc import Callable, Sequence

import duckdb
import pyarrow as pa
from duckdb.func import FunctionNullHandling, PythonUDFType

from tweetlake.model.post import SOURCE_RECORD
from tweetlake.query.concealed_records import QUOTED, RECORD_INPUTS, REFERENCES, quoting
from tweetlake.query.concealment import Concealment
from tweetlake.query.fetch import schema_of
from tweetlake.query.selected import Selected
from tweetlake.text.appended_quotes import TEXT_COLUMNS, has_appended_quote


def concealing(connection: duckdb.DuckDBPyConnection, selected: Selected, columns: dict[str, str]) -> dict[str, str]:
    """Takes the SQL for each column of the view, and gives it as it may be shown."""
    concealment, shown = Concealment(selected), dict(columns)

    def call(name: str, inputs: Sequence[str], kind: pa.DataType, work: Callable[[pa.Table], pa.Array]) -> str:
        schema = schema_of(inputs)
        types = connection.from_arrow(pa.schema({"posts": pa.struct(schema), "result": kind}).empty_table()).types
        connection.create_function(
            f"concealed_{name}",
            lambda posts: work(pa.Table.from_struct_array(posts).cast(schema)),
            [types[0]],
            types[1],
            type=PythonUDFType.ARROW,
            null_handling=FunctionNullHandling.SPECIAL,
        )
        return f"concealed_{name}(struct_pack({', '.join(inputs)}))"

    def concealed(name: str, inputs: Sequence[str], is_due: str) -> str:
        def work(posts: pa.Table) -> pa.Array:
            return concealment.applied(posts.select([name]), posts.select)[name]

        function = call(name, inputs, schema_of([name]).types[0], work)
        return f"CASE WHEN {is_due} THEN {function} ELSE {columns[name]} END"

    # Without notices, only a copy that shows itself to be private can go.
    may_change = "true" if selected.snapshot.may_conceal else f"coalesce({', '.join(REFERENCES)}) IS NOT NULL"
    shown |= {name: concealed(name, RECORD_INPUTS, may_change) for name in SOURCE_RECORD}
    if concealment.may_change_texts:
        may_quote = "contains(text, '« ')"
        shown |= {name: concealed(name, [*QUOTED, *TEXT_COLUMNS], may_quote) for name in TEXT_COLUMNS}
        loses_quote = call(
            "quote",
            ["text", *QUOTED],
            pa.bool_(),
            lambda posts: pa.array(has_appended_quote(posts["text"]) & quoting(concealment.concealed, posts)),
        )
        for name in filter(concealment.is_made_from_text, columns):
            shown[name] = f"CASE WHEN {may_quote} AND {loses_quote} THEN NULL ELSE {columns[name]} END"
    return shown
