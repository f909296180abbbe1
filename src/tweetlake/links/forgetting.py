"""Erasing what is known about the links that no post has any longer, with their pages."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tweetlake.index.encoding import encode
from tweetlake.runtime.arrays import whole
from tweetlake.store.files import new_name, sha256_of
from tweetlake.store.link_tables import LINK_TABLES, PAGES
from tweetlake.store.manifest import TableFile
from tweetlake.write.transaction import Transaction


def forget_unused_links(transaction: Transaction) -> None:
    folder, manifest = transaction.folder, transaction.manifest
    if not any(table.files(manifest) for table in LINK_TABLES):
        return
    files = transaction.live_files()
    stale: set[str] = set()

    def used(rows: pa.Table) -> pa.Table:
        urls, codes = encode(whole(rows["url"]), "text")
        is_used = np.zeros(len(urls), bool)
        for file in files:
            is_used[file.rows_with("url", urls)[0]] = True
        if "warc" in rows.column_names:
            stale.update(rows["warc"].filter(~is_used[codes]).drop_null().to_pylist())
        return rows.filter(is_used[codes])

    for table in LINK_TABLES:
        table.edit(folder, manifest, used)
    manifest.warcs = [file for file in manifest.warcs if file.name not in stale]
    PAGES.edit(folder, manifest, lambda rows: _with_records_moved(transaction, rows, stale))


def _with_records_moved(transaction: Transaction, pages: pa.Table, stale: set[str]) -> pa.Table:
    is_moved = pc.is_in(pages["warc"], pa.array(stale, pa.string()))
    if not (moved := pages.filter(is_moved).to_pylist()):
        return pages
    (path := transaction.folder.warc(name := new_name("pages"))).parent.mkdir(exist_ok=True)
    with path.open("xb") as target:
        for page in moved:
            with transaction.folder.store.open_input(transaction.folder.warc(page["warc"])) as source:
                source.seek(page["warc_offset"])
                page |= {"warc": name, "warc_offset": target.tell()}
                target.write(source.read(page["warc_length"]))
    transaction.manifest.warcs.append(TableFile(name, len(moved), path.stat().st_size, sha256_of(path)))
    return pa.concat_tables([pages.filter(pc.invert(is_moved)), pa.Table.from_pylist(moved, pages.schema)])
