"""What `search` and `export` answer: the selected posts themselves, or their linked pages."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import pyarrow as pa

from tweetlake.errors import UsageError, check_choice
from tweetlake.model.post import ENRICHED, SCHEMA, SHOWN, SOURCE_RECORD
from tweetlake.query.asked import Asked
from tweetlake.query.fetch import annotations_for, scan
from tweetlake.query.select import select
from tweetlake.query.snapshot import Snapshot
from tweetlake.query.syntax import parse
from tweetlake.ranking.masking import check_maskable, masked
from tweetlake.runtime.streams import limited

_LEGACY_FORMATS = ("avro", "hbase", "solr")


@dataclass(frozen=True)
class PostOptions:
    sort: str | None = None
    columns: Sequence[str] | str | None = None
    raw: bool = False
    mask: bool = False
    matches: bool = False
    pages: bool = False
    importance: bool = False
    weights: Mapping[str, float] | str | None = None
    accounts: str | os.PathLike[str] | None = None
    limit: int | None = None


def batches(asked: Asked, options: PostOptions) -> pa.RecordBatchReader:
    rows = _pages(asked, options).to_reader() if options.pages else _posts(asked, options)
    if options.matches:
        from tweetlake.analysis.matches import with_matches

        if "text" not in rows.schema.names:
            raise UsageError("--matches points into the text, so the columns must include `text`.")
        rows = with_matches(rows, asked.query)
    return masked(rows, asked.selected.snapshot) if options.mask else rows


def export(asked: Asked, path: Path | None, format: str | None, exact: bool, options: PostOptions) -> pa.Table:
    from tweetlake.output.formats import POST_FORMATS, format_for, write

    name, snapshot = format_for(path, format, POST_FORMATS, default="jsonl"), asked.selected.snapshot
    check_maskable(options.mask, options.raw or name == "raw")
    columns = POST_FORMATS[name] or options.columns
    if options.pages:
        check_choice("format for pages", name, [known for known in POST_FORMATS if known not in ("raw", "ids", "avro")])
        columns = None if name in _LEGACY_FORMATS else options.columns
    elif name in ("hbase", "solr"):
        columns = [
            *(columns or ()),
            *(name for name in annotations_for(asked.selected).shown if name in ENRICHED.names),
        ]
        # Their keys name the collection, so a post has a row in each that holds it.
        asked = asked._replace(
            selected=select(snapshot, asked.query, asked.zone, asked.selected.as_of, every_copy=True)
        )
    if path and path.is_file():
        _check_not_a_source(path, snapshot)
    rows = batches(asked, replace(options, columns=columns))
    if name in _LEGACY_FORMATS and options.pages:
        from tweetlake.export.legacy_pages import pages_in_legacy_form
        from tweetlake.links.uses import Uses

        rows = pages_in_legacy_form(name, rows.read_all(), len(Uses(asked.selected).codes), snapshot)
    elif name in _LEGACY_FORMATS:
        from tweetlake.export.legacy import in_legacy_form

        rows = in_legacy_form(name, rows, snapshot)
    count = write(rows, path, name, exact=exact)
    done = {"file": str(path or "-"), "format": name, "posts": count, "columns": ",".join(rows.schema.names)}
    return pa.Table.from_pylist([done])


def _check_not_a_source(path: Path, snapshot: Snapshot) -> None:
    from tweetlake.store.tables import LEDGER

    names = LEDGER.read(snapshot.folder, LEDGER.files(snapshot.manifest), ["source"])["source"].unique().to_pylist()
    if any(Path(name).resolve() == path.resolve() for name in names if name.endswith(path.name)):
        raise UsageError(f"{path} is a source of this lake, and an export holds less. Name another file, or move it.")


def _posts(asked: Asked, options: PostOptions) -> pa.RecordBatchReader:
    from tweetlake.analysis.search import search

    selected, weighing = asked.selected, {"weights": options.weights, "accounts": options.accounts}
    annotations = annotations_for(selected)
    names = _names(options.columns, SHOWN + annotations.shown, SCHEMA.names + annotations.columns)
    names = list(dict.fromkeys([*names, *(SOURCE_RECORD if options.raw else ())]))
    if options.sort is not None:
        return search(selected, asked.query, options.sort, options.limit, names, **weighing)
    if options.importance:
        from tweetlake.graph.importance import Importance

        return limited(Importance(selected, options.weights, options.accounts).posts_with_scores(names), options.limit)
    scanned = (batch for table in scan(selected, names) for batch in table.to_batches())
    return limited(pa.RecordBatchReader.from_batches(annotations.schema_of(names), scanned), options.limit)


def _pages(asked: Asked, options: PostOptions) -> pa.Table:
    """With an order, as in `search`, the query's words are looked for in the pages."""
    from tweetlake.links.listing import list_pages, split_query

    selected, words = asked.selected, parse("")
    if options.sort is not None:
        about_posts, words = split_query(asked.query)
        selected = select(selected.snapshot, about_posts, asked.zone, selected.as_of)
    found = list_pages(selected, words, options.limit)
    return found.select(_names(options.columns, found.column_names, found.column_names))


def _names(columns: Sequence[str] | str | None, usual: list[str], known: list[str]) -> list[str]:
    names = [name.strip() for name in (columns.split(",") if isinstance(columns, str) else columns or usual)]
    for name in names:
        check_choice("column", name, known)
    return names
