"""Every capture of one post."""

from datetime import UTC
from functools import partial

import pyarrow as pa
import pyarrow.compute as pc

from tweetlake.errors import UsageError
from tweetlake.model.notices import CONCEALING
from tweetlake.query import values
from tweetlake.query.matchers import HasKey, Listed, Without
from tweetlake.query.repeats import all_copies
from tweetlake.query.select import select
from tweetlake.query.selected import Selected
from tweetlake.query.snapshot import Snapshot
from tweetlake.query.syntax import Term

COLUMNS = ["id", "load", "source", "line", "edited_at", "text", "likes", "retweets", "sequence", "collection"]


def captures_of_post(
    snapshot: Snapshot, post_id: str, as_of: int | None, show_deleted: bool
) -> tuple[Selected, list[int]]:
    """The captures of the posts with this id, and the `sequence` of those that stand for them."""
    if show_deleted and snapshot.conceals_deleted:
        raise UsageError("Deleted, private and hidden posts are not shown here.")
    quoted = '"' + post_id.replace("\\", "\\\\").replace('"', '\\"') + '"'
    shown = select(snapshot, Term("id", quoted, f"id:{quoted}", 0), UTC, as_of, with_deleted=show_deleted)
    captures = all_copies(shown)
    if as_of is not None:
        captures = captures.narrowed(Without(HasKey("load", values.between(as_of + 1, None))))
    # A post that was deleted and made again under its id has a deleted capture.
    for kind in CONCEALING if snapshot.conceals_deleted else ():
        captures = captures.narrowed(Without(Listed(partial(snapshot.marked, kind=kind))))
    return captures, [
        number for file, rows in shown.by_file() for number in file.values("sequence", rows.array()).tolist()
    ]


def with_shown(captures: pa.Table, standing: list[int]) -> pa.Table:
    """Puts the column `shown` in the place of `sequence`."""
    captures = captures.sort_by("sequence")
    shown = pc.is_in(captures["sequence"], pa.array(standing, pa.int64()))
    return captures.set_column(COLUMNS.index("sequence"), "shown", shown)
