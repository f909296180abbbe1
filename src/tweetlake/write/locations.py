"""Hiding the locations that scrub notices name. The source record keeps them."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tweetlake.query.matchers import AllOf
from tweetlake.query.notices import location_scrubbed
from tweetlake.query.plan import having
from tweetlake.query.selected import Selected
from tweetlake.query.snapshot import Snapshot
from tweetlake.runtime.arrays import with_column
from tweetlake.store.manifest import Segment
from tweetlake.write.annotating import positions_in
from tweetlake.write.rewriting import rewrite
from tweetlake.write.transaction import open_transaction

_LOCATION = ("lat", "lon", "place", "geo_name", "country")


def hide_scrubbed_locations(snapshot: Snapshot) -> None:
    if not _due(snapshot):
        return
    with open_transaction(snapshot.folder, snapshot) as transaction:
        due = _due(transaction.snapshot)

        def edit(segment: Segment, start: int, posts: pa.Table) -> pa.Table:
            is_due = np.isin(np.arange(start, start + len(posts)), due[segment.name])
            for name in (name for name in _LOCATION if name in posts.column_names):
                posts = with_column(posts, name, pc.if_else(is_due, None, posts[name]))
            return posts

        rewrite(transaction, [[transaction.manifest.segments[name]] for name in due], edit)
        transaction.commit()


def _due(snapshot: Snapshot) -> dict[str, np.ndarray]:
    if not (named := location_scrubbed(snapshot)):
        return {}
    everything = Selected.every_row(snapshot)
    return dict(positions_in(everything.narrowed(AllOf([named, having("has:geo")]))))
