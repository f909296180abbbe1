"""Labels and events that a user gives by id.

A side table keeps them, so that a copy which is loaded later gets them too.
"""

from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tweetlake.errors import SourceError
from tweetlake.index.encoding import encode
from tweetlake.query.matchers import AllOf, HasKey, Matcher, Without
from tweetlake.query.selected import Selected
from tweetlake.query.snapshot import Snapshot
from tweetlake.query.values import among
from tweetlake.runtime.arrays import whole
from tweetlake.sources.user_table import read_table
from tweetlake.store.tables import LABELS
from tweetlake.write.annotating import annotate_all
from tweetlake.write.transaction import open_transaction

_COLUMNS = {
    "id": "(tweet|post|status)?id(str)?",
    "labels": "labels?|class|classification(label)?|category",
    "events": "(realworld)?events?",
}


def label(latest: Callable[[], Snapshot], source: Path | pa.Table) -> pa.Table:
    """For the ids that it lists, each column of the file replaces what the posts had."""
    given = _read(source)
    with open_transaction((snapshot := latest()).folder, snapshot) as transaction:
        old = LABELS.read(transaction.folder, LABELS.files(transaction.manifest))
        places = pc.index_in(given["id"], whole(old["id"]))
        new = [given[name] if name in given.column_names else old[name].take(places) for name in LABELS.schema.names]
        kept = old.filter(pc.invert(pc.is_in(old["id"], whole(given["id"]))))
        transaction.manifest.tables.pop(LABELS.name, None)
        LABELS.append(
            transaction.folder, transaction.manifest, pa.concat_tables([kept, pa.table(new, schema=LABELS.schema)])
        )
        transaction.manifest.enriched = sorted({*transaction.manifest.enriched, "label"})
        transaction.commit()
    ids = encode(whole(given["id"]), "id")[0]
    _copy_to_posts(latest, lambda snapshot: HasKey("id", among(ids)))
    found = int(
        np.any([np.zeros(len(ids), bool), *(file["id"].keys.find(ids) >= 0 for file in latest().files)], axis=0).sum()
    )
    return pa.table({"ids": [len(ids)], "posts": [found], "not_found": [len(ids) - found]})


def label_new_copies(latest: Callable[[], Snapshot]) -> None:
    table = LABELS.read((snapshot := latest()).folder, LABELS.files(snapshot.manifest))
    has_any = pc.greater(pc.add(*(pc.list_value_length(table[name]).fill_null(0) for name in ("labels", "events"))), 0)
    listed = HasKey("id", among(encode(whole(table["id"].filter(has_any)), "id")[0]))

    def lacking(snapshot: Snapshot) -> Matcher:
        names = (snapshot.indexes.named(name).name for name in ("label", "event"))
        return AllOf([listed, *(Without(HasKey(name, lambda keys: range(len(keys)))) for name in names)])

    _copy_to_posts(latest, lacking)


def _copy_to_posts(latest: Callable[[], Snapshot], which: Callable[[Snapshot], Matcher]) -> None:
    table = LABELS.read((snapshot := latest()).folder, LABELS.files(snapshot.manifest)).combine_chunks()

    def select() -> Selected:
        snapshot = latest()
        return Selected.every_row(snapshot).narrowed(which(snapshot))

    def columns_for(read: Callable[[Sequence[str]], pa.Table]) -> dict[str, pa.Array]:
        posts = read(["id", "predicted_label", "predicted_probability"])
        given = table.take(pc.index_in(posts["id"], whole(table["id"])))
        # A given label ends a prediction.
        is_labelled = pc.greater(pc.list_value_length(given["labels"]).fill_null(0), 0)
        predictions = {name: whole(pc.if_else(is_labelled, None, posts[name])) for name in posts.column_names[1:]}
        return {name: whole(given[name]) for name in ("labels", "events")} | predictions

    annotate_all(select, "label", columns_for)


def _read(source: Path | pa.Table) -> pa.Table:
    """A post may have several rows, or several values in a cell with `;` between."""
    table = read_table(source, _COLUMNS, needs=[("id",), ("labels", "events")])
    ids = table.ids("id").to_pylist()
    if None in ids:
        raise SourceError(f"Row {table.line(ids.index(None))} of {table.name} has no id.")
    columns = {"id": pa.array(dict.fromkeys(ids).keys(), pa.string())}
    for name in (name for name in ("labels", "events") if name in table):
        values: dict[str, dict[str, None]] = {post: {} for post in ids}
        for post, items in zip(ids, table.lists(name), strict=True):
            values[post] |= dict.fromkeys(items)
        columns[name] = pa.array(map(list, values.values()), LABELS.schema.field(name).type)
    return pa.table(columns)
