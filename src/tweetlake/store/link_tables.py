"""The side tables of what is known about links. A later row for a `url` stands in for earlier ones."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tweetlake.model.post import TIME
from tweetlake.runtime.arrays import to_ints, whole
from tweetlake.store.folder import Folder
from tweetlake.store.manifest import Manifest
from tweetlake.store.tables import SideTable

_TEXT, _NUMBER, _TEXTS = pa.string(), pa.int64(), pa.list_(pa.field("element", pa.string()))


def _table(name: str, **columns: pa.DataType) -> SideTable:
    return SideTable(
        name, pa.schema({"url": _TEXT, **columns, "problem": _TEXT, "sampled": pa.bool_(), "checked_at": TIME})
    )


LINKS = _table("links", final_url=_TEXT, final_domain=_TEXT, state=_TEXT, status=_NUMBER, hops=_NUMBER, chain=_TEXTS)
CAPTURES = _table("captures", archived=_TEXT, inexact=pa.bool_(), snapshot_at=TIME, snapshot_url=_TEXT)
PAGES = _table(
    "pages",
    origin=_TEXT,
    page_url=_TEXT,
    title=_TEXT,
    author=_TEXT,
    site=_TEXT,
    language=_TEXT,
    published_at=pa.date32(),
    published_from=_TEXT,
    modified_at=pa.date32(),
    modified_from=_TEXT,
    text=_TEXT,
    links=_TEXTS,
    # Where its record is: the file in `pages/`, and the span of its gzip member.
    warc=_TEXT,
    warc_offset=_NUMBER,
    warc_length=_NUMBER,
)
LINK_TABLES = [LINKS, CAPTURES, PAGES]


def known_about(
    table: SideTable, folder: Folder, manifest: Manifest, urls: pa.Array | None, columns: Sequence[str]
) -> pa.Table:
    """The latest row for each of the URLs, with nulls where there is none. Without `urls`, for every known URL."""
    names, tables = list(dict.fromkeys(["url", "checked_at", *columns])), []
    if not (files := table.files(manifest)):
        size = 0 if urls is None else len(urls)
        return pa.table({name: pa.nulls(size, table.schema.field(name).type) for name in columns})
    for file in files:
        rows = table.read(folder, [file], names)
        # Only the wanted pages' texts stay in memory.
        tables.append(rows.filter(pc.is_in(rows["url"], urls)) if urls is not None and "text" in names else rows)
    rows = pa.concat_tables(tables)
    rows = rows.take(np.argsort(-to_ints(rows["checked_at"]), kind="stable"))
    return rows.select(columns).take(pc.index_in(pc.unique(rows["url"]) if urls is None else urls, whole(rows["url"])))
