"""Masking the lake's banned words in a result."""

from collections.abc import Collection

import pyarrow as pa

from tweetlake.errors import UsageError
from tweetlake.query.snapshot import Snapshot

# The columns that people wrote. Handles, links and source records are never masked.
_WRITTEN = {
    *("text", "hashtags", "author_name", "author_description", "author_location", "description"),
    *("title", "lemmas", "people", "organizations", "locations", "themes", "cluster"),
    *("text_masked", "text_plain", "text_tagged", "labels", "events", "predicted_label"),
}


def check_maskable(mask: bool, has_records: bool) -> None:
    """For a file that is passed on as masked."""
    if mask and has_records:
        raise UsageError("Source records cannot be masked. Leave out --mask, or the records.")


def masked(rows: pa.RecordBatchReader, snapshot: Snapshot, names: Collection[str] = ()) -> pa.RecordBatchReader:
    """Masks the named columns, or else all that people wrote."""
    from tweetlake.ranking.word_lists import word_lists

    texts = {column.name for column in rows.schema if column.type == pa.string()}
    names = names or _WRITTEN | (texts & snapshot.manifest.user_columns().keys())
    mask = word_lists(snapshot.folder, snapshot.manifest).mask

    def convert(batch: pa.RecordBatch) -> pa.RecordBatch:
        columns = [mask.column(batch[name]) if name in names else batch[name] for name in batch.schema.names]
        return pa.RecordBatch.from_arrays(columns, schema=batch.schema)

    return pa.RecordBatchReader.from_batches(rows.schema, map(convert, rows))


def masked_if(mask: bool, table: pa.Table, snapshot: Snapshot, *columns: str) -> pa.Table:
    return masked(table.to_reader(), snapshot, columns).read_all() if mask else table
