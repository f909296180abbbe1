"""Erasing posts, accounts and collections for good."""

import json
import re
from collections import Counter
from collections.abc import Iterable
from datetime import UTC, datetime
from functools import partial
from pathlib import PurePosixPath
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tweetlake.errors import check_account_id, check_choice
from tweetlake.graph.accounts import sightings
from tweetlake.index.definitions import ROLES
from tweetlake.index.keys import as_id
from tweetlake.index.posts import post_keys
from tweetlake.links.forgetting import forget_unused_links
from tweetlake.query.fetch import scan, schema_of
from tweetlake.query.repeats import all_copies
from tweetlake.query.selected import Selected
from tweetlake.query.snapshot import Snapshot
from tweetlake.query.syntax import OR, Group, Node, Term, split_list, unquote
from tweetlake.runtime.arrays import join, to_ints, unique, with_column
from tweetlake.runtime.workers import map_in_workers, processes_for
from tweetlake.store.folder import Folder
from tweetlake.store.manifest import Segment
from tweetlake.store.segments import in_runs, row_groups
from tweetlake.store.tables import ERASED, LEDGER, NOTICES, REJECTS, SIDE_TABLES, WITHDRAWALS
from tweetlake.write.annotating import erase_annotations, erase_annotations_with
from tweetlake.write.cleanup import purge
from tweetlake.write.erasure import (
    ACCOUNT,
    COLLECTION,
    HANDLE,
    LAKE_WIDE,
    MATCHED_COLUMNS,
    POST,
    WORDING,
    Erasure,
    hashed_handle,
    hashed_wording,
)
from tweetlake.write.rewriting import rewrite
from tweetlake.write.transaction import Transaction

# An unreadable record may have lost its id, so it is also searched for the start of each text, of up to this many.
_MOST_TEXTS, _TEXT_START = 2000, 40
_IS_ID = re.compile(r"[0-9]+|(did:|at://|https?://)\S+")
_ORIGIN = ["id", "collection", "load", "source", "sequence", "post_key"]
Entries = list[tuple[str, str]]


class Found(NamedTuple):
    """Where a lake holds what is to be erased."""

    # Each copy's `id, collection, load, source, text, author_id, retweet_of_author`.
    erased: pa.Table
    # The `id, collection, load, source` of the posts that stay, but carry a copy.
    carriers: pa.Table
    segments: list[Segment]


_NOTHING = Found(
    schema_of([*_ORIGIN, "text", "author_id", "retweet_of_author"]).empty_table(), schema_of(_ORIGIN).empty_table(), []
)


def sources_of(found: Found, snapshot: Snapshot) -> dict[str, list[str]]:
    """The sources that the copies came from, and others that may hold them, as a duplicate leaves only a count."""
    ledger = LEDGER.read(snapshot.folder, LEDGER.files(snapshot.manifest), ["source", "collection", "duplicates"])
    files, copies = set(ledger["source"].to_pylist()), pa.concat_tables([found.erased.select(_ORIGIN), found.carriers])
    # A member of an archive is named after it.
    sure = {
        next((file for file in (name, *map(str, PurePosixPath(name).parents)) if file in files), name)
        for name in copies["source"].unique().to_pylist()
    }
    doubling = ledger.filter((pc.field("duplicates") > 0) & pc.field("collection").isin(copies["collection"].unique()))
    return {"sources": sorted(sure), "possible_sources": sorted(set(doubling["source"].to_pylist()) - sure)}


def entries_for_posts(selected: Selected, query: Node) -> Entries:
    """The withdrawal entries for the selected posts: their ids and wordings.

    A query of ids alone also names posts that the lake holds only inside others.
    """
    terms = query.operands if isinstance(query, Group) and query.joiner == OR else [query]
    named = [
        unquote(item)
        for term in terms
        if isinstance(term, Term) and term.operator == "id"
        for item in split_list(term.value)
    ]
    entries = [(POST, post_id) for post_id in named if _IS_ID.fullmatch(post_id)]
    for posts in scan(all_copies(selected), ["id", "author", "text", "retweet_of_author"]):
        for post_id, author, text, retweeted in zip(*posts.to_pydict().values(), strict=True):
            entries.append((POST, post_id))
            if author and not retweeted:
                entries += [(WORDING, hashed_wording(author, text, is_cut)) for is_cut in (False, True)]
    return list(dict.fromkeys(entries))


def entries_for_account(snapshot: Snapshot, account: str) -> Entries:
    """The withdrawal entries for an account: its id, and every handle that it had in any role in any post."""
    check_account_id(account)
    everything, handles = Selected.every_row(snapshot), set()
    for seen in (seen for role in ROLES for seen in sightings(everything, role)):
        codes = seen.handle_codes[np.isin(seen.id_codes, seen.ids.exactly(as_id(account))) & (seen.handle_codes >= 0)]
        handles.update(seen.handles.texts_at(unique(codes)).to_pylist())
    return [(ACCOUNT, account), *((HANDLE, hashed) for hashed in sorted(set(map(hashed_handle, handles))))]


def find(snapshot: Snapshot, erasure: Erasure, known: dict[str, Found] | None = None) -> Found:
    """Finds every copy of what is to be erased.

    It reads every source record, since a copy may lie deep inside a post that no index ties to it. `known` caches what
    was found in each segment, so that only new segments are searched under the write lock.
    """
    known = {} if known is None else known
    new = [segment for name, segment in snapshot.manifest.segments.items() if name not in known and erasure]
    runs = in_runs({segment: segment.posts for segment in new})
    search = partial(_in_segments, snapshot.folder, erasure)
    for found in map_in_workers(
        search, [(list(run),) for run in runs], processes_for(sum(segment.posts for segment in new))
    ):
        known |= found
    return _joined([_NOTHING, *(known[name] for name in snapshot.manifest.segments if name in known)])


def _in_segments(folder: Folder, erasure: Erasure, segments: list[Segment]) -> dict[str, Found]:
    columns, found = [*MATCHED_COLUMNS, "collection", "load", "source", "sequence", "post_key"], {}
    for segment in segments:
        findings = [_NOTHING]
        for posts in (group.read(columns) for group in row_groups(folder, segment.name)):
            gone = erasure.erases(posts)
            staying = posts.filter(~gone) if gone.any() else posts
            if (changed := erasure.cleaned(staying)[1]).any() or gone.any():
                erased = posts.select(_NOTHING.erased.column_names).filter(gone)
                findings.append(Found(erased, staying.select(_ORIGIN).filter(changed), []))
        found[segment.name] = _joined(findings)._replace(segments=[segment] if len(findings) > 1 else [])
    return found


def _erased(erasure: Erasure, segment: Segment, start: int, posts: pa.Table) -> pa.Table:
    return erasure.cleaned(posts.filter(~erasure.erases(posts)))[0]


def withdraw(transaction: Transaction, log: pa.Table, found: Found) -> None:
    """Erases what `log` names, and adds its rows to the table of withdrawals. `found` says where the copies are."""
    folder, manifest, erasure = transaction.folder, transaction.manifest, Erasure.of(log)
    transaction.erases_from_indexes = True
    rewrite(transaction, [[segment] for segment in found.segments], partial(_erased, erasure), in_workers=True)
    counts = Counter(zip(found.erased["collection"].to_pylist(), found.erased["load"].to_pylist(), strict=True))
    ERASED.append(folder, manifest, ERASED.table_of([(*origin, count) for origin, count in counts.items()]))
    texts = {
        text[:_TEXT_START]
        for text in pc.unique(found.erased["text"])[:_MOST_TEXTS].to_pylist()
        if len(text) >= _TEXT_START // 2
    }
    spellings = {spelling.encode() for text in texts for spelling in (text, json.dumps(text)[1:-1])}
    REJECTS.edit(folder, manifest, lambda rows: erasure.blanked(rows, spellings))
    NOTICES.edit(folder, manifest, erasure.blanked)
    changed = join([to_ints(found.erased["sequence"]), to_ints(found.carriers["sequence"])])
    erase_annotations(transaction, changed, {*post_keys(found.erased).to_pylist(), *erasure.posts})
    logged = Erasure.of_lake(folder, manifest).ids
    is_new = [
        entry not in logged[kind] for kind, entry in zip(log["kind"].to_pylist(), log["id"].to_pylist(), strict=True)
    ]
    WITHDRAWALS.append(folder, manifest, log.filter(pa.array(is_new, pa.bool_())))
    _finish(transaction)


def drop(transaction: Transaction, collection: str, reason: str | None) -> None:
    """Erases a collection. Its posts may be loaded again, and their copies in other collections stay."""
    manifest = transaction.manifest
    check_choice("collection", collection, manifest.collections)
    erase_annotations_with(transaction, "collection", collection)
    transaction.remove([name for name, segment in manifest.segments.items() if segment.collection == collection])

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
    WITHDRAWALS.append(transaction.folder, manifest, log_of([(COLLECTION, collection)], reason))
    _finish(transaction)


def log_of(entries: Iterable[tuple[str, str]], reason: str | None) -> pa.Table:
    now = datetime.now(UTC)
    return WITHDRAWALS.table_of([(entry, kind, now, reason) for kind, entry in dict.fromkeys(entries)])


def _finish(transaction: Transaction) -> None:
    forget_unused_links(transaction)
    transaction.commit()
    purge(transaction)


def _joined(findings: list[Found]) -> Found:
    erased, carriers, segments = zip(*findings, strict=True)
    return Found(
        pa.concat_tables(erased), pa.concat_tables(carriers), [segment for listed in segments for segment in listed]
    )
