"""Flagging spam: the same text again and again, and tag stuffing."""

from datetime import UTC

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tweetlake.arrays import Mask, tally, to_ints
from tweetlake.index.definitions import WORDINGS
from tweetlake.index.encoding import unite
from tweetlake.index.keys import Keys
from tweetlake.query.matchers import AllOf, AnyOf, HasKey, Matcher, Without
from tweetlake.query.plan import having
from tweetlake.query.select import Selected, select
from tweetlake.query.syntax import parse
from tweetlake.query.values import among, exactly

REPEATED, STUFFED = "repeated text", "tag stuffing"
# In the order of `WORDINGS`: how many posts by anyone, and by one author, make a text repeated.
_LEAST_REPEATS = (20, 5)
_LEAST_TAGS = 8


class Repeats:
    """The texts that the whole lake repeats. Retweets repeat by nature, and do not count."""

    def __init__(self, selected: Selected) -> None:
        self._selected, snapshot = selected, selected.snapshot
        own_words = Without(having("is:retweet"))
        counted = select(snapshot, parse(""), UTC, None).narrowed(own_words)
        often = []
        for index, least in zip(snapshot.indexes.attach(WORDINGS).definitions, _LEAST_REPEATS, strict=True):
            parts = [
                (file[index.name].keys, file[index.name].codes_of(rows.array())[1]) for file, rows in counted.parts()
            ]
            tallies = [tally(codes, len(keys)) for keys, codes in parts]
            keys, places = unite(
                [keys.subset(used) for (keys, _), (used, _) in zip(parts, tallies, strict=True)] or [Keys.of()]
            )
            totals = np.zeros(len(keys), np.int64)
            for where, (_, counts) in zip(places, tallies, strict=False):
                totals[where] += counts
            often.append(HasKey(index.name, among(keys.subset(np.flatnonzero(totals >= least)))))
        self._matcher = AllOf([AnyOf(often), own_words])

    def posts(self) -> Selected:
        return self._selected.narrowed(self._matcher)

    def outdated(self) -> Matcher:
        """The posts whose flag no longer holds, as when later loads have repeated their text."""
        flagged = HasKey(self._selected.snapshot.indexes.named("spam_reason").name, exactly(REPEATED))
        return AnyOf([AllOf([self._matcher, Without(flagged)]), AllOf([flagged, Without(self._matcher)])])


def flags(posts: pa.Table, is_repeated: Mask) -> dict[str, pa.Array]:
    is_stuffed = sum(to_ints(pc.list_value_length(posts[name]), 0) for name in ("hashtags", "cashtags")) >= _LEAST_TAGS
    reasons = pa.array([None, REPEATED, STUFFED]).take(np.select([is_repeated, is_stuffed], [1, 2]))
    return {"spam": reasons.is_valid(), "spam_reason": reasons}
