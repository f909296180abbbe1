"""Turning deletion notices into marks. A notice holds for the whole lake, and may come before its post."""

from collections.abc import Iterable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tweetlake.formats.twitter_notices import ACCOUNT, USER_DELETE
from tweetlake.index.catalog import open_notices
from tweetlake.index.encoding import encode
from tweetlake.index.keys import Keys
from tweetlake.index.reading import IndexFile
from tweetlake.runtime.arrays import INT64_MAX, whole
from tweetlake.store.folder import Folder
from tweetlake.store.manifest import Manifest, TableFile
from tweetlake.store.tables import AS_READ, DELETED, MARKS, NOTICES
from tweetlake.write.transaction import Transaction

_DID = "did:"
# For each account, the loads from which and until which it was deleted.
Closures = dict[str, list[tuple[int, int]]]


def _held_by(files: Iterable[IndexFile], ids: Keys) -> Keys:
    """Those of the ids that a post has."""
    held = np.zeros(len(ids), bool)
    for file in files:
        held |= file["id"].keys.find(ids) >= 0
    return ids.subset(np.flatnonzero(held))


def notice_marks(transaction: Transaction, new_files: list[IndexFile], notices: pa.Table) -> pa.Table:
    """The marks that a commit needs: for its new posts by all notices, and for all posts by its new notices."""
    old_files, subjects = transaction.snapshot.files, encode(whole(notices["id"]), "id")[0]
    id_sets = [file["id"].keys for file in new_files]
    if len(subjects):
        id_sets.append(_held_by(old_files, subjects))
    closed = _closed_on_twitter(transaction)
    named = set(_starting(subjects, ACCOUNT).as_text().to_pylist())
    just_closed = {account: spans for account, spans in closed.items() if ACCOUNT + account in named}
    authors = [_starting(file["author_id"].keys, _DID) for file in new_files]
    return pa.concat_tables(
        [
            deletion_marks(transaction, id_sets),
            _account_marks(old_files, just_closed | _closed_on_bluesky(transaction, [_starting(subjects, _DID)])),
            _account_marks(new_files, closed | _closed_on_bluesky(transaction, authors)),
        ]
    )


def deletion_marks(transaction: Transaction, id_sets: Iterable[Keys]) -> pa.Table:
    """A mark for each id that a notice in the changed manifest names."""
    return _marks(_first_notices(transaction, id_sets).items())


def subjects_starting(folder: Folder, manifest: Manifest, prefix: str) -> dict[TableFile, Keys]:
    """The subjects that start with `prefix`, for each file of notices that has any."""
    subjects = {file: _starting(open_notices(folder, file)["id"].keys, prefix) for file in NOTICES.files(manifest)}
    return {file: keys for file, keys in subjects.items() if len(keys)}


def _starting(keys: Keys, prefix: str) -> Keys:
    return keys.subset(np.array(keys.starting_with(prefix), np.int64))


def _first_notices(transaction: Transaction, subject_sets: Iterable[Keys]) -> dict[str, int]:
    """Those of the subjects that a notice names, each with the first load that saw one."""
    notices = [open_notices(transaction.folder, file) for file in NOTICES.files(transaction.manifest)]
    if not notices:
        return {}
    first: dict[str, int] = {}
    for subjects in filter(len, subject_sets):
        loads = np.full(len(subjects), INT64_MAX)
        for file in notices:
            found, rows = file.rows_with("id", subjects)
            np.minimum.at(loads, found, file.numbers("load", rows))
        noticed = np.flatnonzero(loads < INT64_MAX)
        first.update(zip(subjects.subset(noticed).as_text().to_pylist(), loads[noticed].tolist(), strict=True))
    return first


def _closed_on_bluesky(transaction: Transaction, accounts: list[Keys]) -> Closures:
    """When these Bluesky accounts were deleted. Any notice with such an account as its subject deletes it."""
    return {account: [(load, INT64_MAX)] for account, load in _first_notices(transaction, accounts).items()}


def _closed_on_twitter(transaction: Transaction) -> Closures:
    """When Twitter accounts were deleted and brought back. Within one load, an account's last notice holds."""
    files = list(subjects_starting(transaction.folder, transaction.manifest, ACCOUNT))
    notices = NOTICES.read(transaction.folder, files, ["id", "kind", "load", "part", "line"])
    notices = notices.filter(pc.starts_with(notices["id"], ACCOUNT)).sort_by(AS_READ).to_pylist()
    closures: Closures = {}
    for (subject, load), kind in {(notice["id"], notice["load"]): notice["kind"] for notice in notices}.items():
        spans = closures.setdefault(subject.removeprefix(ACCOUNT), [])
        is_closed = bool(spans) and spans[-1][1] == INT64_MAX
        if kind == USER_DELETE and not is_closed:
            spans.append((load, INT64_MAX))
        elif kind != USER_DELETE and is_closed:
            spans[-1] = spans[-1][0], load
    return closures


def _account_marks(files: Iterable[IndexFile], closures: Closures) -> pa.Table:
    """A mark for each post that the lake held while its account was deleted."""
    if not closures:
        return _marks([])
    accounts, marked = encode(pa.array(closures, pa.string()), "id")[0], []
    for file in files:
        authors, ids = file["author_id"], file["id"]
        codes = authors.keys.find(accounts)
        if not len(codes := codes[codes >= 0]):
            continue
        places, rows = authors.pairs(codes)
        names = authors.keys.texts_at(codes[places]).to_pylist(), ids.keys.texts_at(ids.code_of(rows)).to_pylist()
        for account, post_id, load in zip(*names, file.numbers("load", rows).tolist(), strict=True):
            deleted_in = next((start for start, stop in closures[account] if stop > load), None)
            if deleted_in is not None:
                marked.append((post_id, deleted_in))
    return _marks(marked)


def _marks(deleted: Iterable[tuple[str, int]]) -> pa.Table:
    return MARKS.table_of([(DELETED, post_id, load, None, None) for post_id, load in deleted])
