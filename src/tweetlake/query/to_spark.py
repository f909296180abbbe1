"""A selection as a Spark DataFrame. Executors read only the row groups that the indexes pick."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from tweetlake.query.concealment import Concealment
from tweetlake.query.fetch import annotations_for
from tweetlake.query.selected import Selected
from tweetlake.store.segments import row_groups


def to_spark(selected: Selected, session: Any, columns: Sequence[str]) -> Any:
    from pyspark.sql.pandas.types import from_arrow_schema

    folder, annotations = selected.snapshot.folder, annotations_for(selected)
    concealment = Concealment(selected)
    # A bit for each post of a segment.
    picked = [
        (name, np.packbits(np.bincount(positions)).tobytes())
        for file, rows in selected.by_file()
        for name, positions in file.by_segment(np.sort(file.places(rows.array()))).items()
    ]

    def read(batches: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        for task in (task for batch in batches for task in batch.to_pylist()):
            positions = np.flatnonzero(np.unpackbits(np.frombuffer(task["rows"], np.uint8)))
            for group in row_groups(folder, task["segment"], positions):
                yield from concealment.read(group, columns).to_batches()

    tasks = session.createDataFrame(
        session.sparkContext.parallelize(picked, max(len(picked), 1)), "segment string, rows binary"
    )
    return tasks.mapInArrow(read, from_arrow_schema(annotations.schema_of(columns)))
