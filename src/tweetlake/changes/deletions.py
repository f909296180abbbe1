"""Turning deletion notices into marks. A notice holds for the whole lake, and may come before its post."""

from collections.abc import Iterable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tweetlake.arrays import INT64_MAX, unique, whole
from tweetlake.changes.change import Change
from tweetlake.index.catalog import open_notices
from tweetlake.index.encoding import encode
from tweetlake.index.keys import Keys
from tweetlake.index.reading import IndexFile
from tweetlake.sources.bluesky import ACCOUNT_DELETED
from tweetlake.store.tables import DELETED, MARKS, NOTICES


def held_by(files: Iterable[IndexFile], ids: Keys) -> Keys:
    """Those of the ids that a post has."""
    held = np.zeros(len(ids), bool)
    for file in files:
        held |= file["id"].keys.find(ids) >= 0
    return ids.subset(np.flatnonzero(held))


def notice_marks(change: Change, new_files: list[IndexFile], notices: pa.Table, load: int) -> pa.Table:
    """The marks that a commit needs: for its posts by all notices, and for all posts by its own."""
    id_sets = [file["id"].keys for file in new_files]
    if len(notices):
        id_sets.append(held_by(change.snapshot.files, encode(whole(notices["id"]), "id")[0]))
    accounts = notices["id"].filter(pc.equal(notices["kind"], ACCOUNT_DELETED)).to_pylist()
    return pa.concat_tables(
        [
            deletion_marks(change, id_sets),
            _account_marks(change.snapshot.files, accounts, load),
            _account_marks(new_files, _noticed_authors(change, new_files), load),
        ]
    )


def deletion_marks(change: Change, id_sets: Iterable[Keys]) -> pa.Table:
    """A mark for each id that a notice in the changed manifest names, with the first load that saw one."""
    notices = [open_notices(change.folder, file) for file in NOTICES.files(change.manifest)]
    marks = [MARKS.schema.empty_table()]
    for ids in id_sets if notices else ():
        loads = np.full(len(ids), INT64_MAX)
        for file in notices:
            found, rows = file.rows_with_ids(ids)
            np.minimum.at(loads, found, file.numbers("load", rows))
        if count := len(noticed := np.flatnonzero(loads < INT64_MAX)):
            columns = [[DELETED] * count, ids.subset(noticed).as_text(), loads[noticed], [None] * count, [None] * count]
            marks.append(pa.table(columns, schema=MARKS.schema))
    return pa.concat_tables(marks)


def _noticed_authors(change: Change, files: list[IndexFile]) -> list[str]:
    """A notice that has a Bluesky account as its subject says that the account is deleted."""
    authors = [
        keys.subset(np.array(codes))
        for file in files
        if (codes := (keys := file["author_id"].keys).starting_with("did:"))
    ]
    notices = [open_notices(change.folder, file) for file in NOTICES.files(change.manifest)] if authors else []
    return [did for own in authors for did in held_by(notices, own).as_text().to_pylist()]


def _account_marks(files: Iterable[IndexFile], deleted: list[str], load: int) -> pa.Table:
    """A mark for each post of these accounts."""
    accounts, _ = encode(pa.array(deleted, pa.string()), "id")
    ids: list[str] = []
    for file in files if len(accounts) else ():
        codes = file["author_id"].keys.find(accounts)
        _, rows = file["author_id"].pairs(codes[codes >= 0])
        ids += file["id"].keys.subset(unique(file["id"].code_of(rows))).as_text().to_pylist()
    return MARKS.table_of([(DELETED, post_id, load, None, None) for post_id in ids])
