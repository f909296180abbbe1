"""A collection's name, and what is known about it."""

from collections.abc import Mapping
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from tweetlake.arrays import with_column
from tweetlake.changes.change import Change
from tweetlake.changes.rewriting import rewrite
from tweetlake.errors import UsageError, check_choice
from tweetlake.store.tables import SIDE_TABLES


def check_collection_name(name: str) -> None:
    if not name.strip() or len(name) > 200 or not name.isprintable() or "/" in name:
        raise UsageError(
            "That cannot name a collection. Give a short name without slashes first, and then the sources."
        )


def describe(change: Change, collection: str, details: Mapping[str, Any]) -> None:
    """An empty text clears a detail, and no later source fills it in again."""
    check_choice("collection", collection, change.manifest.collections)
    change.manifest.collections[collection] |= {name: None if value == "" else value for name, value in details.items()}
    change.commit()


def rename(change: Change, old: str, new: str) -> None:
    """Rewrites the collection's segments, since other tools read its name from them."""
    manifest = change.manifest
    check_choice("collection", old, manifest.collections)
    check_collection_name(new)
    if new in manifest.collections:
        raise UsageError(f"There is already a collection '{new}'. Choose another name.")

    def renamed(rows: pa.Table) -> pa.Table:
        names = pc.if_else(pc.equal(rows["collection"], old), new, rows["collection"])
        return with_column(rows, "collection", names)

    runs = [[segment] for segment in manifest.segments.values() if segment.collection == old]
    rewrite(change, runs, lambda segment, start, posts: renamed(posts))
    for table in SIDE_TABLES:
        table.edit(change.folder, manifest, renamed)
    manifest.collections[new] = manifest.collections.pop(old)
    change.commit()
