"""`annotate`: columns of a user's own, given by id."""

import re
import unicodedata
from pathlib import Path

import pyarrow as pa

from tweetlake.coding.giving import NAMING, Subjects
from tweetlake.coding.typed_cells import typed_column
from tweetlake.errors import SourceError
from tweetlake.model.post import ADDED_BY, FULL_SCHEMA
from tweetlake.query.plan import is_operator
from tweetlake.query.snapshot import Snapshot
from tweetlake.sources.user_table import UserTable, read_table
from tweetlake.store.annotations import USER_TYPES, annotations_of
from tweetlake.store.manifest import Declared, Manifest
from tweetlake.write.transaction import open_transaction

# Besides a post's columns and the built-in annotations: what exports and index scans add, and DuckDB's own columns.
_TAKEN = {
    *(*FULL_SCHEMA.names, *ADDED_BY),
    *("importance", "author_importance", "matches", "key", "file_index", "file_row_number"),
}


def annotate_from(snapshot: Snapshot, source: Path | pa.Table) -> pa.Table:
    """For the ids that it lists, each other column of the table replaces what the posts had under its name."""
    table, results = read_table(source, NAMING, needs=[("id",)]), []
    with open_transaction(snapshot.folder, snapshot) as transaction:
        manifest = transaction.manifest
        headers, subjects = _headers(table, manifest), Subjects(transaction, table)
        for name, place in headers.items():
            declared = manifest.annotations.get(name, Declared(transaction.number()))
            kind, cells = typed_column(table, place, name, declared.type)
            values = _one_each(table, name, subjects, cells)
            if kind:
                manifest.annotations[name] = Declared(declared.since, kind)
                subjects.give(annotations_of(manifest)[name], pa.array(values, USER_TYPES[kind]))
            posts = sum(value is not None for value, found in zip(values, subjects.is_found, strict=True) if found)
            results.append((name, "number" if kind == "integer" else kind or None, int(posts), subjects.not_found))
        transaction.count(subjects.found)
        transaction.commit()
    columns = {"column": pa.string(), "type": pa.string(), "posts": pa.int64(), "not_found": pa.int64()}
    return pa.Table.from_struct_array(pa.array(results, pa.struct(columns)))


def _headers(table: UserTable, manifest: Manifest) -> dict[str, int]:
    """The name that each column gets in the lake, with its place in the table."""
    names: dict[str, int] = {}
    for place, header in table.others.items():
        plain = "".join(char for char in unicodedata.normalize("NFKD", header) if not unicodedata.combining(char))
        name, about = re.sub(r"[\W_]+", "_", plain.casefold()).strip("_"), f"The column '{header}' of {table.name}"
        if not re.fullmatch(r"[a-z][a-z0-9_]{0,39}", name):
            raise SourceError(
                f"{about} needs a name of up to 40 Latin letters, digits and underscores, a letter first."
            )
        if is_operator(name) or name in _TAKEN or name in manifest.indexes:
            hint = " For labels, there is `tweetlake label`." if name in ("label", "labels", "event", "events") else ""
            raise SourceError(
                f"{about} cannot be added: `{name}` is already the name of a column, an operator or an index. "
                f"Rename or remove it.{hint}"
            )
        if names.setdefault(name, place) != place:
            raise SourceError(f"{about} would be a second `{name}`. Rename or remove it.")
    if not names:
        raise SourceError(
            f"{table.name} has no column to add. `id`, `collection` and `text` are names of a post's columns, "
            "and only tell which post is meant."
        )
    return names


def _one_each(table: UserTable, name: str, subjects: Subjects, cells: list[object]) -> list[object]:
    values: list[object] = [None] * len(subjects)
    for row, (subject, cell) in enumerate(zip(subjects.of_row, cells, strict=True)):
        if cell is not None and values[subject] not in (None, cell):
            raise SourceError(
                f"Row {table.line(row)} of {table.name} gives the post {table.ids('id')[row]} another `{name}` than "
                "an earlier row does. A post has one value in a column."
            )
        values[subject] = values[subject] if cell is None else cell
    return values
