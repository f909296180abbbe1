"""What a lake holds, and where it came from."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tweetlake.analysis.keyed import keyed_rows
from tweetlake.analysis.left_out import left_out
from tweetlake.analysis.top import top
from tweetlake.errors import check_choice
from tweetlake.model.notices import CONCEALING
from tweetlake.model.post import TIME
from tweetlake.query.select import check_citable, check_step_number
from tweetlake.query.selected import Selected
from tweetlake.query.snapshot import Snapshot
from tweetlake.runtime.arrays import INT64_MAX, NO_TIME
from tweetlake.store.tables import AS_READ, HISTORY, LEDGER, NOTICES, OUTCOMES, REJECTS, SideTable

LOAD_COLUMNS = ["source", "format", "load", "records", *OUTCOMES]


def collections(copies: Selected) -> pa.Table:
    """Summarises each collection. `copies` selects every collection's copy of each post."""
    names = sorted(copies.snapshot.manifest.collections)
    if copies.as_of is not None:
        names = sorted(set(_rows(LEDGER, copies.snapshot, None, copies.as_of)["collection"].to_pylist()))
    places = {name: place for place, name in enumerate(names)}
    posts = np.zeros(len(names), np.int64)
    first, last = np.full(len(names), INT64_MAX), np.full(len(names), NO_TIME)
    for file, rows in copies.by_file():
        place_of = np.array([places.get(name, 0) for name in file["collection"].keys.as_text().to_pylist()])
        if len(place_of) == 1 and not file.first_timed:
            posts[place_of] += rows.size
            batches = [(np.append(rows.first(1), rows.last(1)), np.zeros(2, np.int64))]
        else:
            batches = list(keyed_rows(copies.snapshot.folder, file, "collection", rows))
            for _, codes in batches:
                np.add.at(posts, place_of[codes], 1)
        for keyed, codes in batches:
            timed = keyed >= file.first_timed
            np.minimum.at(first, place_of[codes[timed]], file.times[keyed[timed]])
            np.maximum.at(last, place_of[codes[timed]], file.times[keyed[timed]])
    times = {name: pa.array(values, TIME, mask=last == NO_TIME) for name, values in (("first", first), ("last", last))}
    concealed = {kind: np.zeros(len(names), np.int64) for kind in CONCEALING}
    for kind, selected in left_out(copies.snapshot, copies.as_of, every_copy=True).items():
        for name, count in zip(*top(selected, "collection", None, False).to_pydict().values(), strict=True):
            concealed[kind][places[name]] = count
    return pa.table(
        {"collection": pa.array(names, pa.string()), "posts": posts, **times, **details(copies.snapshot, names)}
        | concealed
    )


def described(snapshot: Snapshot, collection: str) -> pa.Table:
    check_choice("collection", collection, snapshot.manifest.collections)
    return pa.table({"collection": [collection], **details(snapshot, [collection])})


def details(snapshot: Snapshot, names: list[str]) -> dict[str, pa.Array]:
    kinds = {"keyword": pa.string(), "number": pa.int64(), "category": pa.string(), "description": pa.string()}
    about = [snapshot.manifest.collections[name] for name in names]
    return {detail: pa.array([known.get(detail) for known in about], kind) for detail, kind in kinds.items()}


def loads(snapshot: Snapshot, collection: str | None, as_of: int | None) -> pa.Table:
    """The ledger, with one row for each source of each load."""
    entries = _rows(LEDGER, snapshot, collection, as_of).sort_by("entry")
    latest = ["source", "format", "sha256", "collection", "loaded_at", "problem"]
    keep_nulls = pc.ScalarAggregateOptions(skip_nulls=False)
    aggregates = [*((name, "sum") for name in (*OUTCOMES, "kept")), *((name, "last", keep_nulls) for name in latest)]
    table = entries.group_by(["load", "part"], use_threads=False).aggregate(aggregates)
    table = table.rename_columns([name.removesuffix("_sum").removesuffix("_last") for name in table.column_names])
    table = table.append_column("records", pa.array(np.sum([table[name].to_numpy() for name in OUTCOMES], axis=0)))
    return table.sort_by([("load", "ascending"), ("part", "ascending")]).select([*LOAD_COLUMNS, *latest[2:], "kept"])


def history(snapshot: Snapshot, as_of: int | None) -> pa.Table:
    """A row for each step, with the time of its last commit."""
    check_step_number(snapshot, as_of)
    commits = HISTORY.read(snapshot.folder, HISTORY.files(snapshot.manifest)).sort_by("at")
    if as_of is not None:
        commits = commits.filter(pc.field("number") <= as_of)
    aggregates = [*((name, "last") for name in ("command", "options", "version", "at")), ("posts", "sum")]
    steps = commits.group_by("number", use_threads=False).aggregate(aggregates)
    steps = steps.rename_columns(HISTORY.schema.names).sort_by("number")
    return steps.append_column("finished", pc.less_equal(steps["number"], snapshot.manifest.finished_step))


def rejects(snapshot: Snapshot, collection: str | None, as_of: int | None) -> pa.Table:
    table = _concealed(_rows(REJECTS, snapshot, collection, as_of), snapshot, as_of)
    return table.sort_by(AS_READ).select(["source", "line", "reason", "record", "collection", "load"])


def notices(snapshot: Snapshot, collection: str | None, kind: str | None, as_of: int | None) -> pa.Table:
    table = _rows(NOTICES, snapshot, collection, as_of)
    if kind is not None:
        table = table.filter(pc.equal(table["kind"], kind))
    table = _concealed(table, snapshot, as_of)
    return table.sort_by(AS_READ).select(["source", "line", "kind", "id", "record", "collection", "load"])


def _concealed(rows: pa.Table, snapshot: Snapshot, as_of: int | None) -> pa.Table:
    from tweetlake.query.concealment import Concealment

    return Concealment(Selected.every_row(snapshot, as_of)).other_records(rows)


def _rows(table: SideTable, snapshot: Snapshot, collection: str | None, as_of: int | None) -> pa.Table:
    check_citable(snapshot, as_of)
    rows = table.read(snapshot.folder, table.files(snapshot.manifest))
    if collection is not None:
        check_choice("collection", collection, snapshot.manifest.collections)
        rows = rows.filter(pc.equal(rows["collection"], collection))
    return rows if as_of is None else rows.filter(pc.less_equal(rows["load"], as_of))
