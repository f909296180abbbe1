"""Redacting the source records of a batch of posts."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa

from tweetlake.formats.redaction import Copy, Redactor, Targets
from tweetlake.model.post import SOURCE_RECORD
from tweetlake.runtime.arrays import Mask, with_rows


class Redacted(NamedTuple):
    posts: pa.Table
    changed: Mask
    # The posts that became stubs.
    copies: list[Copy]


def with_redacted_records(
    posts: pa.Table, targets: Targets, suspects: Mask, quoting: Mask, scrubbed: Mask | None = None
) -> Redacted:
    """Redacts `raw` and `context` of the suspects. `quoting` marks those that quote a target."""
    changed, records, copies = np.zeros(len(posts), bool), [], []
    columns = posts.select(["id", *SOURCE_RECORD]).filter(suspects).to_pydict().values()
    for row, post_id, raw, context in zip(np.flatnonzero(suspects), *columns, strict=True):
        redactor = Redactor(targets, post_id)
        after = redactor.source_record(raw, context, bool(quoting[row]), scrubbed is not None and bool(scrubbed[row]))
        if after != (raw, context):
            changed[row] = True
            records.append(dict(zip(SOURCE_RECORD, after, strict=True)))
            copies += redactor.copies
    patch = pa.Table.from_pylist(records, posts.select(SOURCE_RECORD).schema)
    return Redacted(with_rows(posts, changed, patch), changed, copies)
