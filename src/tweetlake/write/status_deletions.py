"""Applying Mastodon's deletions to statuses that came from another source.

A deletion names a status only by the number that its server gave it.
"""

import pyarrow as pa
import pyarrow.compute as pc

from tweetlake.formats.mastodon import local_name
from tweetlake.index.encoding import encode
from tweetlake.index.sets import STATUSES
from tweetlake.query.notices import with_statuses
from tweetlake.query.snapshot import Snapshot
from tweetlake.runtime.arrays import with_column
from tweetlake.store.tables import MARKS, NOTICES
from tweetlake.write.deletions import deletion_marks, subjects_starting
from tweetlake.write.transaction import open_transaction


def hide_deleted_statuses(snapshot: Snapshot) -> None:
    if not _found(snapshot):
        return
    with open_transaction(snapshot.folder, snapshot) as transaction:
        found = _found(transaction.snapshot)
        numbers, ids = pa.array(found, pa.string()), pa.array(found.values(), pa.string())

        def named_by_id(notices: pa.Table) -> pa.Table:
            return with_column(notices, "id", pc.coalesce(ids.take(pc.index_in(notices["id"], numbers)), notices["id"]))

        NOTICES.edit(transaction.folder, transaction.manifest, named_by_id)
        MARKS.append(transaction.folder, transaction.manifest, deletion_marks(transaction, [encode(ids, "id")[0]]))
        transaction.commit()


def _found(snapshot: Snapshot) -> dict[str, str]:
    """The id of each status that a notice names by its number."""
    found: dict[str, str] = {}
    for numbers in subjects_starting(snapshot.folder, snapshot.manifest, local_name("")).values():
        for file in (file for file in snapshot.files if with_statuses(snapshot, file)):
            index = file[STATUSES.definitions[0].name]
            codes = index.keys.find(numbers)
            places, rows = index.pairs(codes := codes[codes >= 0])
            names, ids = index.keys.texts_at(codes[places]), file["id"].keys.texts_at(file["id"].code_of(rows))
            found.update(zip(names.to_pylist(), ids.to_pylist(), strict=True))
    return found
