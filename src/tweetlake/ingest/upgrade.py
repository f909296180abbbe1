"""Bringing a lake of format 1 or 2 up to format 3, in one commit.

Every stored value stays. The records are read again only for the columns that the old formats lacked.
"""

import logging
from collections import Counter, defaultdict
from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tweetlake.errors import LakeError
from tweetlake.formats.rereading import notice_in_reject, reread_notice, reread_posts
from tweetlake.index.catalog import is_writable
from tweetlake.index.row_values import hashes
from tweetlake.ingest.replay import Replay, renewed
from tweetlake.model.post import DECODED, FROM_API, SCHEMA
from tweetlake.model.steps import Step, taking
from tweetlake.runtime.arrays import Mask, to_ints, to_mask, with_column, with_fields
from tweetlake.store.folder import Folder
from tweetlake.store.manifest import FORMAT_VERSION, Segment
from tweetlake.store.tables import HISTORY, LEDGER, MARKS, NOTICES, REJECTS
from tweetlake.write.cleanup import tidy
from tweetlake.write.old_columns import take_over_columns
from tweetlake.write.transaction import Transaction, open_transaction

_NEW_COLUMNS = (
    *("visibility", "edited_at", "promoted", "author_created_at", "verified", "retweet_of_retweets"),
    *("retweet_of_likes", "first_id", "local_id", "withheld", "alias", "event_at", "fullness"),
)
# Format 2 kept some other versions of posts as notices, with this before the post's id.
_COPY_OF = "copy:"


def upgrade(folder: Folder) -> None:
    if not is_writable(folder):
        raise LakeError(
            f"The lake at {folder.location} has an older format, and cannot be written to upgrade it. "
            "Copy it to a folder that can, or back it up and restore it there."
        )
    with taking(Step("upgrade")), open_transaction(folder, upgrading=True) as transaction:
        manifest = transaction.manifest
        # Another process may have done it while this one waited for the lock.
        if manifest.format == FORMAT_VERSION:
            return
        size = sum(segment.posts for segment in manifest.segments.values())
        logging.getLogger("tweetlake").warning(
            f"Upgrading the lake at {folder.location} to format {FORMAT_VERSION}. This writes its {size:,} posts "
            "again, once, and can be interrupted. Older versions of tweetlake cannot open it afterwards."
        )
        _list_loads_in_history(transaction)
        take_over_columns(transaction)
        versions = _type_notices(transaction)
        _replay(transaction, versions)
        manifest.format = FORMAT_VERSION
        transaction.count(size)
        transaction.commit()
        tidy(transaction)


def typed_notices(notices: pa.Table) -> pa.Table:
    """Notices of an old format, with the kinds, subjects and times that today's readers give them."""
    stored = zip(*notices.select(["kind", "id", "record", "at"]).to_pydict().values(), strict=True)
    typed = []
    for kind, subject, record, at in stored:
        new_kind, new_subject, new_at, up_to = reread_notice(kind, subject, record)
        typed.append((new_kind, new_subject, new_at or at, up_to))
    for name, values in zip(("kind", "id", "at", "up_to"), zip(*typed, strict=True), strict=False):
        notices = with_column(notices, name, pa.array(values, NOTICES.schema.field(name).type))
    return notices


def _list_loads_in_history(transaction: Transaction) -> None:
    folder, manifest = transaction.folder, transaction.manifest
    entries = LEDGER.read(folder, LEDGER.files(manifest), ["load", "loaded_at", "added"]).to_pylist()
    rows = [(entry["load"], "load", None, None, entry["loaded_at"], entry["added"]) for entry in entries]
    HISTORY.append(folder, manifest, HISTORY.table_of(rows))


def _type_notices(transaction: Transaction) -> pa.Table:
    """Rewrites the notices. Returns the versions of posts that were among them, and can become captures."""
    folder, manifest = transaction.folder, transaction.manifest
    versions = [SCHEMA.empty_table()]

    def edit(notices: pa.Table) -> pa.Table:
        is_copy = to_mask(pc.starts_with(notices["id"], _COPY_OF))
        copies = notices.filter(is_copy)
        copies = with_column(copies, "id", pc.utf8_slice_codeunits(copies["id"], len(_COPY_OF)))
        posts, is_understood = _as_posts(copies)
        versions.append(posts.filter(is_understood))
        # A table's row was kept without its header, so it stays a notice.
        return pa.concat_tables([typed_notices(notices.filter(~is_copy)), copies.filter(~is_understood)])

    NOTICES.edit(folder, manifest, edit)
    for file in REJECTS.files(manifest):
        rejects = REJECTS.read(folder, [file]).to_pylist()
        found = [
            reject | dict(zip(("kind", "id", "at", "up_to"), notice, strict=True))
            for reject in rejects
            if (notice := notice_in_reject(reject["record"]))
        ]
        NOTICES.append(folder, manifest, pa.Table.from_pylist(found, NOTICES.schema))
    return pa.concat_tables(versions)


def _as_posts(copies: pa.Table) -> tuple[pa.Table, Mask]:
    stored = with_fields(copies.append_column("raw", copies["record"]), list(SCHEMA), len(copies))
    if not len(stored):
        return stored, np.zeros(0, bool)
    stored = with_column(stored, "fullness", pa.repeat(pa.scalar(FROM_API, pa.int8()), len(stored)))
    fresh = reread_posts(stored)
    for name in (*DECODED.names, "fullness"):
        stored = with_column(stored, name, fresh[name])
    return stored, to_mask(fresh["understood"])


def _replay(transaction: Transaction, versions: pa.Table) -> None:
    folder, manifest = transaction.folder, transaction.manifest
    by_collection: dict[str, list[Segment]] = defaultdict(list)
    for segment in sorted(manifest.segments.values(), key=lambda segment: segment.first_sequence):
        by_collection[segment.collection].append(segment)
    manifest.segments, manifest.groups = {}, []
    manifest.tables.pop(MARKS.name, None)
    replay, added = Replay(transaction), Counter[tuple[str, int]]()
    for collection, segments in by_collection.items():
        waiting = versions.filter(pc.field("collection") == collection).sort_by(
            [("load", "ascending"), ("line", "ascending")]
        )
        for posts, is_version in _in_order_of_loads(renewed(folder, segments, _with_new_columns), waiting):
            if is_version:
                posts = with_column(posts, "sequence", pa.array(np.arange(len(posts)) + manifest.next_sequence))
                manifest.next_sequence += len(posts)
                added.update((collection, load) for load in posts["load"].to_pylist())
            replay.add(posts, is_out_of_order=is_version)
    replay.finish()
    replay.move_annotations()
    _count_as_kept(transaction, added)
    if added or replay.new_keys:
        transaction.revise(1)


def _with_new_columns(stored: pa.Table) -> pa.Table:
    fresh = reread_posts(stored)
    for name in _NEW_COLUMNS:
        stored = with_column(
            stored, name, fresh[name].fill_null(False) if name in ("local_id", "withheld") else fresh[name]
        )
    return stored


def _in_order_of_loads(stored: Iterator[pa.Table], versions: pa.Table) -> Iterator[tuple[pa.Table, bool]]:
    """Puts each load's versions after its stored captures. A version that equals a stored capture is left out."""
    records = hashes(versions["raw"])
    is_new = np.zeros(len(versions), bool)
    is_new[np.unique(records, return_index=True)[1]] = True
    loads, done = to_ints(versions["load"]), 0

    def versions_before(load: float) -> Iterator[tuple[pa.Table, bool]]:
        nonlocal done
        stop = int(loads.searchsorted(load))
        if is_new[done:stop].any():
            yield versions.slice(done, stop - done).filter(is_new[done:stop]), True
        done = max(done, stop)

    for posts in stored:
        if not len(versions):
            yield posts, False
            continue
        is_new &= ~np.isin(records, hashes(posts["raw"]))
        for load in pc.unique(posts["load"]).to_pylist():
            yield from versions_before(load)
            yield posts.filter(pc.field("load") == load), False
    yield from versions_before(np.inf)


def _count_as_kept(transaction: Transaction, added: Counter[tuple[str, int]]) -> None:
    """The old ledger counted these captures as duplicates."""

    def edit(entries: pa.Table) -> pa.Table:
        origins = zip(
            entries["collection"].to_pylist(),
            entries["load"].to_pylist(),
            entries["duplicates"].to_pylist(),
            strict=True,
        )
        kept = []
        for collection, load, duplicates in origins:
            kept.append(count := min(added[collection, load], duplicates))
            added[collection, load] -= count
        return with_column(entries, "kept", pa.array(kept, pa.int64()))

    LEDGER.edit(transaction.folder, transaction.manifest, edit)
