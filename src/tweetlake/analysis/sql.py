"""SQL over a view of the selected posts, run by DuckDB."""

import glob
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

import duckdb
import numpy as np
import pyarrow as pa
from duckdb.func import FunctionNullHandling, PythonUDFType

from tweetlake.analysis.sql_concealment import concealing
from tweetlake.errors import QueryError
from tweetlake.index.annotations import Annotations
from tweetlake.index.reading import IndexFile
from tweetlake.model.post import SHOWN, SOURCE_RECORD
from tweetlake.query.fetch import annotations_for, schema_of
from tweetlake.query.selected import Selected, live_rows
from tweetlake.runtime.arrays import join, to_arrow, to_ints, unique

_READING = (duckdb.StatementType.SELECT,)
_BATCH_ROWS = 1 << 14
_SQL_TYPES = {"id": "VARCHAR", "post_key": "VARCHAR", "lat": "DOUBLE", "lon": "DOUBLE"}


def sql(selected: Selected, statement: str) -> pa.RecordBatchReader:
    # What does not fit in memory goes to a temporary folder, not to the working directory.
    spill = TemporaryDirectory(prefix="tweetlake-sql-")
    connection = duckdb.connect(config={"autoinstall_known_extensions": False, "temp_directory": spill.name})
    try:
        statements = connection.extract_statements(statement)
        if len(statements) != 1 or statements[0].type not in _READING:
            raise QueryError("`sql` runs one statement that only reads, such as SELECT count(*) FROM posts.")
        connection.execute("SET TimeZone = 'UTC'; SET enable_progress_bar = false")
        _create_view(connection, selected, Path(spill.name), statement)
        connection.execute("SET lock_configuration = true")
        reader: pa.RecordBatchReader = connection.sql(statements[0]).to_arrow_reader(_BATCH_ROWS)
    except duckdb.Error as error:
        raise QueryError(f"The statement failed. {error}") from None

    # In JSON, one of two columns with the same name would be lost.
    names: list[str] = []
    for name in reader.schema.names:
        names.append(f"{name}_{len(names) + 1}" if name in names else name)

    def batches() -> Iterator[pa.RecordBatch]:
        with spill, connection:
            try:
                yield from (batch.rename_columns(names) for batch in reader)
            except (duckdb.Error, OSError, pa.ArrowInvalid) as error:
                raise QueryError(f"The statement failed. {error}") from None

    return pa.RecordBatchReader.from_batches(pa.schema(zip(names, reader.schema.types, strict=True)), batches())


def _create_view(connection: duckdb.DuckDBPyConnection, selected: Selected, scratch: Path, statement: str) -> None:
    """Creates the SQL view of the selected posts.

    The indexes already know which rows are marked or repeated, which spares DuckDB a window over all ids.
    """
    folder = selected.snapshot.folder
    paths: list[str] = []
    indexed: list[tuple[IndexFile, str]] = []
    # The view lists the selected posts or the others, whichever are fewer.
    lists_selected = 2 * selected.size < sum(file.rows for file, _ in selected.by_file())
    positions = []
    for file, rows in selected.by_file():
        listed_rows = rows if lists_selected else live_rows(file).without(rows)
        by_segment = file.by_segment(np.sort(file.places(listed_rows.array())))
        for name in by_segment if lists_selected else file.live_segments:
            if name in by_segment:
                positions.append(len(paths) << 32 | by_segment[name])
            indexed.append((file, name))
            path = folder.segment(name)
            # DuckDB would have to download an extension to read from a store.
            if folder.store.is_remote:
                path = folder.store.download(path, scratch / path.name)
            paths.append(glob.escape(str(path)))
    if paths:
        listed = ", ".join("'" + path.replace("'", "''") + "'" for path in paths)
        source = f"read_parquet([{listed}], hive_partitioning = false)"
    else:
        connection.register("no_posts", schema_of(SHOWN + SOURCE_RECORD).empty_table())
        source = "no_posts"
    if positions:
        connection.register("listed", pa.Table.from_arrays([to_arrow(join(positions))], ["position"]))
        test = "IN" if lists_selected else "NOT IN"
        source += f" WHERE (file_index::BIGINT << 32) + file_row_number {test} (SELECT position FROM listed)"
    columns = {name: f'"{name}"' for name in SHOWN}
    annotations, words = annotations_for(selected), set(re.findall(r"\w+", statement.lower()))
    # A column from after the step is null, and there only for a statement that names it.
    later = [name for name in selected.snapshot.indexes.annotations().shown if name in words]
    for name in dict.fromkeys(annotations.shown + later):
        columns[name] = _looked_up(connection, annotations, name, indexed)
    columns |= {name: name for name in SOURCE_RECORD}
    columns = concealing(connection, selected, columns) if paths else columns
    listed = ", ".join(f'{value} AS "{name}"' for name, value in columns.items())
    # DuckDB lets no function of ours run inside `try`.
    decoded = ", ".join(f"try(decode({name})) AS {name}" for name in SOURCE_RECORD)
    connection.execute(f"CREATE VIEW posts AS SELECT * REPLACE ({decoded}) FROM (SELECT {listed} FROM {source})")


def _looked_up(
    connection: duckdb.DuckDBPyConnection,
    annotations: Annotations,
    column: str,
    segments: Sequence[tuple[IndexFile, str]],
) -> str:
    """The SQL for an annotation's column.

    It calls a function, which unlike a join costs nothing for the columns and rows that a statement does not use.
    """
    kind = connection.from_arrow(annotations.schema_of([column]).empty_table()).types[0]
    if not segments:
        return f"NULL::{kind}"
    (annotation,) = annotations.behind([column])
    starts = np.array([file.segment_starts[list(file.segments).index(name)] for file, name in segments])

    def look_up(captures: pa.ChunkedArray) -> pa.ChunkedArray:
        posts = pa.Table.from_struct_array(captures)
        if "text" in annotation.made_from:
            # The index has each text's hash, which spares reading the text.
            numbers, hashes = to_ints(posts["segment"]), np.empty(len(posts), np.int64)
            places = starts[numbers] + to_ints(posts["position"])
            for number in unique(numbers).tolist():
                hashes[numbers == number] = segments[number][0].stored_values("text_hash", places[numbers == number])
            posts = posts.append_column("text_hash", to_arrow(hashes))
        return annotations.joined(posts, [column])[column]

    given = {"segment": "file_index", "position": "file_row_number"}
    given |= {name: name for name in annotations.stored_columns([column]) if name != "text"}
    types = {name: _SQL_TYPES.get(name, "BIGINT") for name in given}
    connection.create_function(
        f"annotation_{column}",
        look_up,
        [duckdb.struct_type(types)],
        kind,
        type=PythonUDFType.ARROW,
        null_handling=FunctionNullHandling.SPECIAL,
    )
    fields = ", ".join(f"'{name}': {value}::{types[name]}" for name, value in given.items())
    return f"annotation_{column}({{{fields}}})"
