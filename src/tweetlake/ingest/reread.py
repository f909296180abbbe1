"""`reread`: decoding stored records again with today's readers."""

from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tweetlake.errors import check_choice
from tweetlake.formats.rereading import reread_posts
from tweetlake.ingest.replay import Replay, renewed
from tweetlake.model.notices import SCRUBBED
from tweetlake.model.post import DECODED, LOCATION
from tweetlake.runtime.arrays import Ints, Mask, to_ints, with_column
from tweetlake.store.manifest import Segment
from tweetlake.store.tables import MARKS
from tweetlake.write.erasure import Erasure
from tweetlake.write.transaction import Transaction


def reread(transaction: Transaction, collection: str | None) -> pa.Table:
    """Returns `posts, changed`, which count captures. A collection in which nothing changes is not written again."""
    folder, manifest = transaction.folder, transaction.manifest
    if collection is not None:
        check_choice("collection", collection, manifest.collections)
    marks = MARKS.read(folder, MARKS.files(manifest), ["kind", "sequence"])
    scrubbed = to_ints(marks.filter(pc.field("kind") == SCRUBBED)["sequence"])
    renew = partial(_reread, scrubbed, Erasure.of_lake(folder, manifest))
    segments: dict[str, list[Segment]] = {name: [] for name in manifest.collections if collection in (None, name)}
    for segment in manifest.segments.values():
        segments.get(segment.collection, []).append(segment)
    total = sum(segment.posts for listed in segments.values() for segment in listed)
    due = {
        name: listed
        for name, listed in segments.items()
        if any(pc.any(posts["changed"]).as_py() for posts in renewed(folder, listed, renew))
    }
    changed, first_load = 0, manifest.last_step
    if due:
        transaction.remove(segment.name for listed in due.values() for segment in listed)
        (replay := Replay(transaction)).forget_marks(due)
        for posts in (posts for listed in due.values() for posts in renewed(folder, listed, renew)):
            loads = posts["load"].filter(posts["changed"]).to_pylist()
            changed, first_load = changed + len(loads), min([first_load, *loads])
            replay.add(posts.drop_columns("changed"))
        replay.finish()
        replay.move_annotations()
        transaction.revise(first_load)
        transaction.count(changed)
        transaction.commit()
    return pa.table({"posts": [total], "changed": [changed]})


def _reread(scrubbed: Ints, erasure: Erasure, stored: pa.Table) -> pa.Table:
    """The captures with today's values, and the column `changed`."""
    fresh, posts = reread_posts(stored), stored
    if erasure:
        # A reply's record may still name a withdrawn account in a way that only the readers understand.
        for name in DECODED.names:
            posts = with_column(posts, name, fresh[name])
        fresh, posts = with_column(erasure.cleaned(posts).posts, "fullness", fresh["fullness"]), stored
    is_scrubbed = np.isin(to_ints(stored["sequence"]), scrubbed)
    changed = np.zeros(len(stored), bool)
    for name in (*DECODED.names, "fullness"):
        values = pc.if_else(is_scrubbed, None, fresh[name]) if name in LOCATION else fresh[name]
        if not values.equals(stored[name]):
            changed |= _differ(values, stored[name])
            posts = with_column(posts, name, values)
    return posts.append_column("changed", pa.array(changed))


def _differ(new: pa.ChunkedArray, old: pa.ChunkedArray) -> Mask:
    return np.array([left != right for left, right in zip(new.to_pylist(), old.to_pylist(), strict=True)], bool)
