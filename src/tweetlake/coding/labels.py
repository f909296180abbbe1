"""Labels and events that a user gives by id."""

from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from tweetlake.coding.giving import NAMING, Subjects
from tweetlake.index.annotations import indexed_posts
from tweetlake.index.encoding import encode
from tweetlake.index.posts import captures_of
from tweetlake.query.snapshot import Snapshot
from tweetlake.sources.user_table import read_table
from tweetlake.store.annotations import BUILT_IN
from tweetlake.write.annotating import annotate, worked_out
from tweetlake.write.transaction import Transaction, open_transaction

_COLUMNS = {"labels": "labels?|class|classification(label)?|category", "events": "(realworld)?events?"}


def label(snapshot: Snapshot, source: Path | pa.Table) -> pa.Table:
    """For the ids that it lists, each column of the file replaces what the posts had."""
    table = read_table(source, NAMING | _COLUMNS, needs=[("id",), tuple(_COLUMNS)])
    with open_transaction(snapshot.folder, snapshot) as transaction:
        subjects = Subjects(transaction, table)
        for name in _COLUMNS:
            if name not in table:
                # The two columns appear together.
                BUILT_IN[name].add(transaction.manifest, [], transaction.number())
                continue
            subjects.give(BUILT_IN[name], values := _gathered(subjects, table.lists(name)))
            if name == "labels":
                _end_predictions(transaction, subjects.posts.filter(pc.greater(values.value_lengths(), 0)).drop_null())
        transaction.count(subjects.found)
        transaction.commit()
    return pa.table({"ids": [subjects.ids], "posts": [subjects.found], "not_found": [subjects.not_found]})


def _gathered(subjects: Subjects, cells: list[list[str]]) -> pa.Array:
    """A post may have several rows, or several values in a cell."""
    values: list[dict[str, None]] = [{} for _ in range(len(subjects))]
    for subject, items in zip(subjects.of_row, cells, strict=True):
        values[subject] |= dict.fromkeys(items)
    return pa.array(map(list, values), pa.list_(pa.string()))


def _end_predictions(transaction: Transaction, labelled: pa.Array) -> None:
    predictions = BUILT_IN["classify"]
    if not predictions.files(transaction.manifest):
        return
    posts = encode(labelled, "id")[0]
    captures = pa.concat_tables(
        indexed_posts(file, captures_of(file, posts)[1], [predictions]) for file in transaction.snapshot.files
    )
    nothing = {column.name: pa.nulls(len(captures), column.type) for column in predictions.columns}
    annotate(transaction, predictions, worked_out(predictions, captures, nothing, 0))
