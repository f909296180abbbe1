"""SQL over a view of the selected posts, run by DuckDB."""

import glob
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import duckdb
import numpy as np
import pyarrow as pa

from tweetlake.errors import QueryError
from tweetlake.model.post import SHOWN, SOURCE_RECORD, added_columns
from tweetlake.query.fetch import schema_of
from tweetlake.query.rows import Rows
from tweetlake.query.selected import Selected
from tweetlake.runtime.arrays import join, to_arrow
from tweetlake.store.segments import is_enriched

_READING = (duckdb.StatementType.SELECT,)
_BATCH_ROWS = 1 << 14


def sql(selected: Selected, statement: str) -> pa.RecordBatchReader:
    # What does not fit in memory goes to a temporary folder, not to the working directory.
    spill = TemporaryDirectory(prefix="tweetlake-sql-")
    connection = duckdb.connect(config={"autoinstall_known_extensions": False, "temp_directory": spill.name})
    try:
        statements = connection.extract_statements(statement)
        if len(statements) != 1 or statements[0].type not in _READING:
            raise QueryError("`sql` runs one statement that only reads, such as SELECT count(*) FROM posts.")
        connection.execute("SET TimeZone = 'UTC'; SET enable_progress_bar = false")
        _create_view(connection, selected, Path(spill.name))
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


def _create_view(connection: duckdb.DuckDBPyConnection, selected: Selected, scratch: Path) -> None:
    """Creates the SQL view of the selected posts.

    The indexes already know which rows are marked or repeated, which spares DuckDB a window over all ids.
    """
    folder = selected.snapshot.folder
    paths: list[str] = []
    added, has_added = added_columns(selected.snapshot.manifest.enriched), False
    # The view lists the selected posts or the others, whichever are fewer.
    lists_selected = 2 * selected.size < sum(file.rows for file, _ in selected.by_file())
    positions = []
    for file, rows in selected.by_file():
        listed_rows = rows if lists_selected else Rows(0, file.rows).without(rows)
        by_segment = file.by_segment(np.sort(file.places(listed_rows.array())))
        for name in by_segment if lists_selected else file.segments:
            if name in by_segment:
                positions.append(len(paths) << 32 | by_segment[name])
            has_added = has_added or (bool(added) and is_enriched(folder, name))
            path = folder.segment(name)
            # DuckDB would have to download an extension to read from a store.
            if folder.store.is_remote:
                path = folder.store.download(path, scratch / path.name)
            paths.append(glob.escape(str(path)))
    if paths:
        listed = ", ".join("'" + path.replace("'", "''") + "'" for path in paths)
        source = f"read_parquet([{listed}], hive_partitioning = false, union_by_name = {has_added})"
    else:
        connection.register("no_posts", schema_of(SHOWN + SOURCE_RECORD).empty_table())
        source = "no_posts"
    if positions:
        connection.register("listed", pa.Table.from_arrays([to_arrow(join(positions))], ["position"]))
        test = "IN" if lists_selected else "NOT IN"
        source += f" WHERE (file_index::BIGINT << 32) + file_row_number {test} (SELECT position FROM listed)"
    columns = [f'"{name}"' for name in SHOWN]
    columns += [name if has_added else f"NULL AS {name}" for name in added]
    columns += [f"try(decode({name})) AS {name}" for name in SOURCE_RECORD]
    connection.execute(f"CREATE VIEW posts AS SELECT {', '.join(columns)} FROM {source}")
