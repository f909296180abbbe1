"""Erasing posts, accounts and collections for good."""

import json
from collections import Counter
from collections.abc import Iterable, Mapping
from datetime import UTC, datetime
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tweetlake.compliance.finding import Found, Search, count_posts
from tweetlake.compliance.traces import Traces
from tweetlake.errors import check_choice
from tweetlake.index.posts import post_keys
from tweetlake.links.forgetting import forget_unused_links
from tweetlake.runtime.arrays import is_among, join, to_ints, to_mask, whole, with_column, with_rows
from tweetlake.store.manifest import Segment
from tweetlake.store.tables import ERASED, MARKS, NOTICES, REJECTS, SIDE_TABLES, WITHDRAWALS, unlogged
from tweetlake.write.annotating import erase_annotations, erase_annotations_with
from tweetlake.write.cleanup import purge
from tweetlake.write.erasure import CLEANED_COLUMNS, LAKE_WIDE
from tweetlake.write.rewriting import rewrite
from tweetlake.write.transaction import Transaction
from tweetlake.write.withdrawal_log import COLLECTION, POST, ROW, Entry
from tweetlake.write.wordings import retweeted

# An unreadable record may have lost its id, so it is also searched for the start of each text, of up to this many.
_MOST_TEXTS, _TEXT_START = 2000, 40


def withdraw(transaction: Transaction, search: Search, reason: str | None, logged: pa.Table | None = None) -> None:
    """Erases what the search finds, and logs its entries. Those in `logged` keep the time and reason given there."""
    folder, manifest, found = transaction.folder, transaction.manifest, search.run(transaction.snapshot)
    held = {name: search.by_segment.get(name) for name in manifest.segments}
    holding = {name: part for name, part in held.items() if part and (len(part.erased) or len(part.carriers))}
    transaction.erases_from_indexes = True
    rewrite(transaction, [[manifest.segments[name]] for name in holding], partial(_without_copies, holding))
    if holding:
        transaction.revise(int(join([to_ints(found.erased["load"]), to_ints(found.carriers["load"])]).min()))
        transaction.count(count_posts(found.erased))
    counts = Counter(zip(found.erased["collection"].to_pylist(), found.erased["load"].to_pylist(), strict=True))
    ERASED.append(folder, manifest, ERASED.table_of([(*origin, count) for origin, count in counts.items()]))
    _clear_side_tables(transaction, search, found)

    kinds = np.where(to_mask(found.erased["local_id"]), ROW, POST).tolist()
    log = _log_of([*search.entries, *zip(kinds, found.erased["id"].to_pylist(), strict=True)], reason)
    if logged:
        log = pa.concat_tables([logged, unlogged(log, logged)])
    WITHDRAWALS.append(folder, manifest, unlogged(log, WITHDRAWALS.read(folder, WITHDRAWALS.files(manifest))))
    _finish(transaction)


def drop(transaction: Transaction, collection: str, reason: str | None) -> None:
    """Erases a collection. Its posts may be loaded again, and their copies in other collections stay."""
    manifest = transaction.manifest
    check_choice("collection", collection, manifest.collections)
    erase_annotations_with(transaction, "collection", collection)
    segments = [segment for segment in manifest.segments.values() if segment.collection == collection]
    transaction.remove(segment.name for segment in segments)
    if segments:
        transaction.revise(min(segment.first_load for segment in segments))
        transaction.count(sum(segment.posts for segment in segments))

    def without(rows: pa.Table) -> pa.Table:
        return rows.filter(pc.not_equal(rows["collection"], collection).fill_null(True))

    def detached(rows: pa.Table) -> pa.Table:
        stays = pc.and_(pc.is_in(rows["kind"], LAKE_WIDE), pc.equal(rows["collection"], collection).fill_null(False))
        for name in ("collection", "source"):
            rows = with_column(rows, name, pc.if_else(stays, None, rows[name]))
        return rows

    NOTICES.edit(transaction.folder, manifest, detached)
    for table in SIDE_TABLES:
        table.edit(transaction.folder, manifest, without)
    del manifest.collections[collection]
    WITHDRAWALS.append(transaction.folder, manifest, _log_of([(COLLECTION, collection)], reason))
    _finish(transaction)


def _without_copies(holding: Mapping[str, Found], segment: Segment, start: int, posts: pa.Table) -> pa.Table:
    erased, carriers, _ = holding[segment.name]
    sequences = to_ints(posts["sequence"])
    patch = carriers.filter(is_among(to_ints(carriers["sequence"]), sequences)).select(CLEANED_COLUMNS)
    posts = with_rows(posts, is_among(sequences, to_ints(carriers["sequence"])), patch)
    is_erased = is_among(sequences, to_ints(erased["sequence"]))
    return posts.filter(~is_erased) if is_erased.any() else posts


def _clear_side_tables(transaction: Transaction, search: Search, found: Found) -> None:
    folder, manifest, erased = transaction.folder, transaction.manifest, found.erased
    texts = [retweeted(None, text)[1] for text in erased["text"].unique().to_pylist()]
    texts = list(dict.fromkeys([*texts, *(copy.text for copy in found.copies)]))
    starts = {text[:_TEXT_START] for text in texts[:_MOST_TEXTS] if len(text) >= _TEXT_START // 2}
    spellings = {spelling.encode(errors="replace") for text in starts for spelling in (text, json.dumps(text)[1:-1])}
    handles = {*erased["author"].unique().to_pylist(), *erased["retweet_of_author"].unique().to_pylist()}
    handles |= {copy.author for copy in found.copies}
    traces = Traces(transaction, pa.array([*texts, *filter(None, handles)], pa.string()))
    keys = whole(post_keys(erased))

    REJECTS.edit(folder, manifest, lambda rows: search.erasure.blanked(rows, spellings))
    NOTICES.edit(folder, manifest, lambda rows: traces.cleared_notices(search.erasure.blanked(rows, spellings), keys))
    traces.clear_history()
    sequences = whole(erased["sequence"])
    MARKS.edit(folder, manifest, lambda rows: rows.filter(pc.invert(pc.is_in(rows["sequence"], sequences))))
    ids = [entry for kind, entry in search.entries if kind == POST]
    changed = join([to_ints(sequences), to_ints(found.carriers["sequence"])])
    erase_annotations(transaction, changed, {*keys.to_pylist(), *ids})


def _log_of(entries: Iterable[Entry], reason: str | None) -> pa.Table:
    now = datetime.now(UTC)
    return WITHDRAWALS.table_of([(entry, kind, now, reason) for kind, entry in dict.fromkeys(entries)])


def _finish(transaction: Transaction) -> None:
    WITHDRAWALS.merge(transaction.folder, transaction.manifest, eager=False)
    forget_unused_links(transaction)
    transaction.commit()
    purge(transaction)
