"""Turning deletion notices into marks. A notice holds for the whole lake, and may come before its post."""

from collections.abc import Iterable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tweetlake.arrays import INT64_MAX, whole
from tweetlake.changes.change import Change
from tweetlake.index.catalog import open_notices
from tweetlake.index.encoding import encode
from tweetlake.index.keys import Keys
from tweetlake.index.reading import IndexFile
from tweetlake.sources.twitter_notices import ACCOUNT, USER_DELETE
from tweetlake.store.folder import Folder
from tweetlake.store.manifest import Manifest, TableFile
from tweetlake.store.tables import DELETED, MARKS, NOTICES

_DID = "did:"


def held_by(files: Iterable[IndexFile], ids: Keys) -> Keys:
    """Those of the ids that a post has."""
    held = np.zeros(len(ids), bool)
    for file in files:
        held |= file["id"].keys.find(ids) >= 0
    return ids.subset(np.flatnonzero(held))


def notice_marks(change: Change, new_files: list[IndexFile], notices: pa.Table) -> pa.Table:
    """The marks that a commit needs: for its posts by all notices, and for all posts by its own."""
    old_files, subjects = change.snapshot.files, encode(whole(notices["id"]), "id")[0]
    id_sets = [*(file["id"].keys for file in new_files), *([held_by(old_files, subjects)] if len(subjects) else [])]
    closed = _closed_twitter_accounts(change)
    named = set(_starting(subjects, ACCOUNT).as_text().to_pylist())
    just_closed = {account: load for account, load in closed.items() if ACCOUNT + account in named}
    # A notice that has a Bluesky account as its subject says that the account is deleted.
    authors = [_starting(file["author_id"].keys, _DID) for file in new_files]
    return pa.concat_tables(
        [
            deletion_marks(change, id_sets),
            _account_marks(old_files, just_closed | _first_notices(change, [_starting(subjects, _DID)])),
            _account_marks(new_files, closed | _first_notices(change, authors)),
        ]
    )


def deletion_marks(change: Change, id_sets: Iterable[Keys]) -> pa.Table:
    """A mark for each id that a notice in the changed manifest names."""
    return _marks(_first_notices(change, id_sets).items())


def subjects_starting(folder: Folder, manifest: Manifest, prefix: str) -> dict[TableFile, Keys]:
    """For each file of notices that has any, its subjects that start so."""
    subjects = {file: _starting(open_notices(folder, file)["id"].keys, prefix) for file in NOTICES.files(manifest)}
    return {file: keys for file, keys in subjects.items() if len(keys)}


def _starting(keys: Keys, prefix: str) -> Keys:
    return keys.subset(np.array(keys.starting_with(prefix), np.int64))


def _first_notices(change: Change, subject_sets: Iterable[Keys]) -> dict[str, int]:
    """Those of the subjects that a notice names, each with the first load that saw one."""
    notices = [open_notices(change.folder, file) for file in NOTICES.files(change.manifest)]
    first: dict[str, int] = {}
    for subjects in filter(len, subject_sets) if notices else ():
        loads = np.full(len(subjects), INT64_MAX)
        for file in notices:
            found, rows = file.rows_with_ids(subjects)
            np.minimum.at(loads, found, file.numbers("load", rows))
        noticed = np.flatnonzero(loads < INT64_MAX)
        first.update(zip(subjects.subset(noticed).as_text().to_pylist(), loads[noticed].tolist(), strict=True))
    return first


def _closed_twitter_accounts(change: Change) -> dict[str, int]:
    """Those whose deletion no later notice has taken back, each with the load that brought it."""
    if not (files := list(subjects_starting(change.folder, change.manifest, ACCOUNT))):
        return {}
    notices = NOTICES.read(change.folder, files, ["id", "kind", "load", "part", "line"])
    notices = notices.filter(pc.starts_with(notices["id"], ACCOUNT))
    closed: dict[str, int] = {}
    for notice in notices.sort_by([(name, "ascending") for name in ("load", "part", "line")]).to_pylist():
        if notice["kind"] == USER_DELETE:
            closed.setdefault(notice["id"].removeprefix(ACCOUNT), notice["load"])
        else:
            closed.pop(notice["id"].removeprefix(ACCOUNT), None)
    return closed


def _account_marks(files: Iterable[IndexFile], deleted: dict[str, int]) -> pa.Table:
    """A mark for each post of these accounts, with the load of its account's deletion."""
    accounts, order = encode(pa.array(deleted, pa.string()), "id")
    loads = np.array(list(deleted.values()), np.int64)[np.argsort(order)]
    marked: list[tuple[str, int]] = []
    for file in files if deleted else ():
        codes = file["author_id"].keys.find(accounts)
        places, rows = file["author_id"].pairs(codes[codes >= 0])
        ids = file["id"].keys.texts_at(file["id"].code_of(rows))
        marked += zip(ids.to_pylist(), loads[codes >= 0][places].tolist(), strict=True)
    return _marks(marked)


def _marks(deleted: Iterable[tuple[str, int]]) -> pa.Table:
    return MARKS.table_of([(DELETED, post_id, load, None, None) for post_id, load in deleted])
