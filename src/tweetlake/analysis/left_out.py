"""How many posts are deleted, private or hidden, so that what a query leaves out is never a secret."""

from datetime import UTC
from functools import partial

from tweetlake.model.notices import CONCEALING
from tweetlake.query.matchers import Listed
from tweetlake.query.select import select
from tweetlake.query.selected import Selected
from tweetlake.query.snapshot import Snapshot
from tweetlake.query.syntax import parse


def left_out(snapshot: Snapshot, as_of: int | None, every_copy: bool = False) -> dict[str, Selected]:
    """The posts of each kind that has any. A post may be of several."""
    until = None if snapshot.conceals_deleted else as_of
    kinds = [kind for kind in CONCEALING if any(len(snapshot.marked(file, kind, until)) for file in snapshot.files)]
    if not kinds:
        return {}
    everything = select(snapshot, parse(""), UTC, as_of, every_copy, with_deleted=True)
    return {kind: everything.narrowed(Listed(partial(snapshot.marked, kind=kind, as_of=until))) for kind in kinds}
