"""Taking back a collection's latest load."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tweetlake.errors import UsageError, check_choice
from tweetlake.model.post import SCHEMA
from tweetlake.query.snapshot import FOLDED_KINDS, Snapshot
from tweetlake.store.tables import LEDGER, MARKS, SIDE_TABLES
from tweetlake.write.annotating import erase_annotations_with
from tweetlake.write.rewriting import rewrite
from tweetlake.write.transaction import Transaction


def latest_load(snapshot: Snapshot, collection: str) -> pa.Table:
    """The number of the collection's latest load, and how many posts it stored."""
    check_choice("collection", collection, snapshot.manifest.collections)
    ledger = LEDGER.read(snapshot.folder, LEDGER.files(snapshot.manifest), ["collection", "load", "added", "replaced"])
    ledger = ledger.filter(pc.equal(ledger["collection"], collection))
    load = pc.max(ledger["load"]).as_py()
    ledger = ledger.filter(pc.equal(ledger["load"], load))
    return pa.table({"load": [load], "posts": [pc.sum(pc.add(ledger["added"], ledger["replaced"])).as_py()]})


def undo(transaction: Transaction, collection: str, expected: int | None) -> pa.Table:
    result = latest_load(transaction.snapshot, collection)
    load: int = result["load"][0].as_py()
    if expected not in (None, load):
        raise UsageError(f"The latest load of {collection} is {load}, not {expected}. Nothing was undone.")
    folder, manifest = transaction.folder, transaction.manifest
    erase_annotations_with(transaction, "load", load)
    segments = list(manifest.segments.values())
    transaction.remove(segment.name for segment in segments if segment.first_load == segment.last_load == load)
    touched = [
        manifest.segments[name] for name in _segments_naming(transaction.snapshot, load) if name in manifest.segments
    ]
    rewrite(transaction, [[segment] for segment in touched], lambda segment, start, posts: _without(posts, load))
    for table in SIDE_TABLES:
        table.edit(folder, manifest, lambda rows: rows.filter(pc.not_equal(rows["load"], load)))
    MARKS.edit(folder, manifest, lambda rows: rows.filter(pc.not_equal(rows["cause"], load)))
    if collection not in LEDGER.read(folder, LEDGER.files(manifest), ["collection"])["collection"].unique().to_pylist():
        del manifest.collections[collection]
    transaction.revise(load)
    transaction.count(result["posts"][0].as_py())
    transaction.commit()
    return result


def _segments_naming(snapshot: Snapshot, load: int) -> list[str]:
    """The segments with posts of the load, or with its marks folded in."""
    names: dict[str, object] = {}
    for file in snapshot.files:
        for name in ("load", *(f"{kind}_in" for kind in FOLDED_KINDS)):
            _, rows = file[name].pairs(file[name].keys.exactly(load))
            names |= file.by_segment(np.sort(file.places(rows)))
    return list(names)


def _without(posts: pa.Table, load: int) -> pa.Table:
    for column in (f"{kind}_in" for kind in FOLDED_KINDS):
        cleared = pc.if_else(pc.equal(posts[column], load), None, posts[column])
        posts = posts.set_column(SCHEMA.get_field_index(column), column, cleared)
    return posts.filter(pc.not_equal(posts["load"], load))
