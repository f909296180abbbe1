"""What `label` and `annotate` share: from the rows of a user's table to the posts that they are about."""

import numpy as np
import pyarrow as pa

from tweetlake.errors import SourceError
from tweetlake.index.row_values import text_hashes
from tweetlake.runtime.arrays import to_arrow, to_mask
from tweetlake.sources.user_table import UserTable
from tweetlake.store.annotations import COLLECTION, POST, TEXT_HASH, Annotation
from tweetlake.write.annotating import annotate
from tweetlake.write.given_values import keyed_by_post, posts_named
from tweetlake.write.transaction import Transaction

# The columns that say which post a row is about.
NAMING = {"id": "(tweet|post|status)?id(str)?", "collection": "collection", "text": "text"}


class Subjects:
    """The distinct posts that a table's rows name, and the ids that name none yet."""

    def __init__(self, transaction: Transaction, table: UserTable) -> None:
        self._transaction = transaction
        given = _naming(table)
        named = posts_named(transaction.snapshot.files, given)
        if len(unclear := np.flatnonzero(named.is_ambiguous)):
            others = f", and so do {len(unclear) - 1:,} more rows" if len(unclear) > 1 else ""
            raise SourceError(
                f"The id {given[POST][unclear[0]]} in row {table.line(unclear[0])} of {table.name} names several "
                f"posts{others}, since tables gave them the same number. Nothing was changed. "
                "Add a column `collection` or `text` that tells which is meant."
            )
        ids, places = given[POST].to_pylist(), dict[object, int]()
        rows = zip(named.posts.to_pylist(), ids, given[COLLECTION].to_pylist(), strict=True)
        # For each row of the table, its subject's number.
        self.of_row = [places.setdefault(post or (post_id, within), len(places)) for post, post_id, within in rows]
        self.ids = len(set(zip(ids, self.of_row, strict=True)))
        firsts = to_arrow(np.unique(np.array(self.of_row, np.int64), return_index=True)[1])
        # For each subject, the key of its post or null.
        self.posts: pa.Array = named.posts.take(firsts)
        self.is_found = to_mask(self.posts.is_valid())
        self.found, self.not_found = len(self) - self.posts.null_count, self.posts.null_count
        self._rows = keyed_by_post(given.take(firsts), self.posts.fill_null(given[POST].take(firsts).combine_chunks()))

    def __len__(self) -> int:
        return len(self.posts)

    def give(self, annotation: Annotation, values: pa.Array) -> None:
        """Gives each subject its value, in an annotation of one column."""
        rows = self._rows.append_column(annotation.columns.names[0], values)
        annotate(self._transaction, annotation, rows.filter(self.is_found))
        annotate(self._transaction, annotation.waiting, rows.filter(~self.is_found))


def _naming(table: UserTable) -> pa.Table:
    ids, texts = table.ids("id"), table.texts("text")
    if ids.null_count:
        raise SourceError(f"Row {table.line(ids.to_pylist().index(None))} of {table.name} has no id.")
    hashes = pa.array(text_hashes(texts), mask=to_mask(texts.is_null())) if "text" in table else pa.nulls(len(ids))
    return pa.table({POST: ids, COLLECTION: table.texts("collection"), TEXT_HASH: hashes.cast(pa.int64())})
