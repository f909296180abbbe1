"""Flagging spam: the same text again and again, and tag stuffing."""

from datetime import UTC

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tweetlake.graph.post_edges import keys_by_post
from tweetlake.index.sets import WORDINGS
from tweetlake.query.matchers import AllOf, AnyOf, HasKey, Matcher, Without
from tweetlake.query.plan import having
from tweetlake.query.select import select
from tweetlake.query.selected import Selected
from tweetlake.query.snapshot import Snapshot
from tweetlake.query.syntax import parse
from tweetlake.query.values import among, exactly
from tweetlake.runtime.arrays import Mask, to_ints

REPEATED, STUFFED = "repeated text", "tag stuffing"
# In the order of `WORDINGS`: how many posts by anyone, and by one author, make a text repeated.
_LEAST_REPEATS = (20, 5)
_LEAST_TAGS = 8


class Repeats:
    """The texts of a selection that the whole lake repeats. Retweets repeat by nature, and do not count."""

    def __init__(self, selected: Selected) -> None:
        not_retweeted, often = Without(having("is:retweet")), []
        counted = select(selected.snapshot, parse(""), UTC, None).narrowed(not_retweeted)
        for index, least in zip(selected.snapshot.indexes.attach(WORDINGS).definitions, _LEAST_REPEATS, strict=True):
            keys = keys_by_post(selected, index.name)[0]
            totals = np.zeros(len(keys), np.int64)
            for file, rows in counted.by_file():
                found = np.flatnonzero((codes := file[index.name].keys.find(keys)) >= 0)
                places, holders = file[index.name].pairs(codes[found])
                totals[found] += np.bincount(places[rows.contains(holders)], minlength=len(found))
            often.append(HasKey(index.name, among(keys.subset(np.flatnonzero(totals >= least)))))
        self._matcher = AllOf([AnyOf(often), not_retweeted])

    def matcher(self, snapshot: Snapshot) -> Matcher:
        snapshot.indexes.attach(WORDINGS)
        return self._matcher

    def outdated(self, snapshot: Snapshot) -> Matcher:
        """The posts whose flag no longer holds, as when later loads have repeated their text."""
        repeated = self.matcher(snapshot)
        flagged = HasKey(snapshot.indexes.named("spam_reason").name, exactly(REPEATED))
        return AnyOf([AllOf([repeated, Without(flagged)]), AllOf([flagged, Without(repeated)])])


def flags(posts: pa.Table, is_repeated: Mask) -> dict[str, pa.Array]:
    is_stuffed = sum(to_ints(pc.list_value_length(posts[name]), 0) for name in ("hashtags", "cashtags")) >= _LEAST_TAGS
    reasons = pa.array([None, REPEATED, STUFFED]).take(np.select([is_repeated, is_stuffed], [1, 2]))
    return {"spam": reasons.is_valid(), "spam_reason": reasons}
