"""`hide` and `unhide`: notices that the lake's keeper gives. They erase nothing."""

import json
from datetime import tzinfo

import numpy as np
import pyarrow as pa

from tweetlake.errors import UsageError
from tweetlake.index.keys import Keys
from tweetlake.index.posts import captures_of, posts_of
from tweetlake.model.notices import HIDDEN, HIDE, UNHIDE
from tweetlake.query.matchers import Listed, Matcher, Without
from tweetlake.query.open_lake import OpenLake
from tweetlake.query.select import select
from tweetlake.query.snapshot import Snapshot
from tweetlake.query.syntax import parse
from tweetlake.runtime.arrays import is_among, with_fields
from tweetlake.store.tables import NOTICES
from tweetlake.write.folding import fold
from tweetlake.write.transaction import open_transaction


def set_hidden(lake: OpenLake, query: str, zone: tzinfo, hidden: bool, reason: str | None) -> pa.Table:
    """Hides the posts that match, or shows the hidden ones that do. Returns `posts`, how many that changed."""
    if hidden and not query.strip():
        raise UsageError("An empty query would hide every post. Say which to hide.")
    with open_transaction(lake.folder, lake.latest()) as transaction:
        snapshot = transaction.snapshot
        is_hidden: Matcher = Listed(lambda file: snapshot.marked(file, HIDDEN))
        matching = select(snapshot, parse(query), zone, None, with_deleted=True)
        due = matching.narrowed(Without(is_hidden) if hidden else is_hidden)
        if not len(keys := posts_of([(file, rows.array()) for file, rows in due.by_file()])):
            return pa.table({"posts": [0]})
        shared = {
            "kind": HIDE if hidden else UNHIDE,
            "load": transaction.number(),
            "part": 0,
            "line": 0,
            "record": json.dumps({"reason": reason}, ensure_ascii=False).encode(),
        }
        notices = pa.table(
            {"id": keys.as_text()} | {name: pa.repeat(value, len(keys)) for name, value in shared.items()}
        )
        NOTICES.append(lake.folder, transaction.manifest, with_fields(notices, list(NOTICES.schema), len(notices)))
        fold(transaction, [], notices)
        transaction.count(len(keys))
        transaction.commit()
        # A retweet stays hidden while its original is.
        still_hidden = 0 if hidden else _hidden_among(transaction.snapshot, keys)
    return pa.table({"posts": [len(keys) - still_hidden]})


def _hidden_among(snapshot: Snapshot, posts: Keys) -> int:
    is_hidden = np.zeros(len(posts), bool)
    for file in snapshot.files:
        places, rows = captures_of(file, posts)
        is_hidden[places[is_among(rows, snapshot.marked(file, HIDDEN))]] = True
    return int(is_hidden.sum())
