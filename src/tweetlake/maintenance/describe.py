"""A collection's name, and what is known about it."""

from collections.abc import Mapping
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from tweetlake.errors import UsageError, check_choice
from tweetlake.runtime.arrays import with_column
from tweetlake.store.manifest import check_collection_name
from tweetlake.store.tables import SIDE_TABLES
from tweetlake.write.rewriting import rewrite
from tweetlake.write.transaction import Transaction


def describe(transaction: Transaction, collection: str, details: Mapping[str, Any]) -> None:
    """Sets a collection's details. An empty text clears one, and no later source fills it in again."""
    check_choice("collection", collection, transaction.manifest.collections)
    transaction.manifest.collections[collection] |= {
        name: None if value == "" else value for name, value in details.items()
    }
    transaction.commit()


def rename(transaction: Transaction, old: str, new: str) -> None:
    """Renames a collection. This rewrites its segments, since other tools read the name from them."""
    manifest = transaction.manifest
    check_choice("collection", old, manifest.collections)
    check_collection_name(new)
    if new in manifest.collections:
        raise UsageError(f"There is already a collection '{new}'. Choose another name.")

    def renamed(rows: pa.Table) -> pa.Table:
        names = pc.if_else(pc.equal(rows["collection"], old), new, rows["collection"])
        return with_column(rows, "collection", names)

    runs = [[segment] for segment in manifest.segments.values() if segment.collection == old]
    rewrite(transaction, runs, lambda segment, start, posts: renamed(posts))
    for table in SIDE_TABLES:
        table.edit(transaction.folder, manifest, renamed)
    manifest.collections[new] = manifest.collections.pop(old)
    transaction.commit()
