"""Taking a collection's stored captures in again, as its loads did, after their columns have changed.

New values can change which post a capture is of, and which capture stands. So both are decided afresh, in the order of
loading, and the notices are folded in again. Each capture keeps its `sequence`, and so its annotations.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import pairwise

import msgspec
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tweetlake.index.encoding import encode
from tweetlake.index.posts import captures_of, post_keys
from tweetlake.index.row_values import with_row_values
from tweetlake.ingest.captures import of_decoded
from tweetlake.ingest.deduplication import Deduplicator, Tail
from tweetlake.ingest.ledger import Bookmark
from tweetlake.model.notices import SCRUBBED
from tweetlake.model.post import SCHEMA
from tweetlake.runtime.arrays import run_starts, to_ints, with_column
from tweetlake.runtime.workers import map_in_workers, processes_for
from tweetlake.store.folder import Folder
from tweetlake.store.manifest import Segment
from tweetlake.store.segments import SEGMENT_BYTES, SEGMENT_POSTS, RowGroup, row_groups
from tweetlake.store.tables import LEDGER, MARKS, NOTICES
from tweetlake.write.annotating import rekey_annotations
from tweetlake.write.folding import fold
from tweetlake.write.group_writer import GroupWriter
from tweetlake.write.transaction import Transaction

# Gives a row group's captures their new values. It is sent to workers.
Renewal = Callable[[pa.Table], pa.Table]


def renewed(folder: Folder, segments: Sequence[Segment], renew: Renewal) -> Iterator[pa.Table]:
    """The captures of the segments with their new values, in the order of loading."""
    groups = [group for segment in segments for group in row_groups(folder, segment.name)]
    groups.sort(key=lambda group: group.first_sequence)
    calls = [(group._replace(footer=None), renew) for group in groups]
    return map_in_workers(_renewed_group, calls, processes_for(4 * sum(segment.posts for segment in segments)))


class Replay:
    def __init__(self, transaction: Transaction) -> None:
        """The transaction no longer lists the segments that are to be replayed."""
        self._transaction, self._folder = transaction, transaction.folder
        self._writers = GroupWriter(self._folder), GroupWriter(self._folder)
        self._posts = self._bytes = 0
        self._start_round()
        # For each post whose key has changed, its new keys.
        self.new_keys: dict[str, set[str]] = defaultdict(set)
        ledger = LEDGER.read(self._folder, LEDGER.files(transaction.manifest), ["bookmark"])
        bookmarks = (msgspec.json.decode(saved, type=Bookmark) for saved in ledger["bookmark"].drop_null().to_pylist())
        self._tail_digests = np.array([bookmark.tail.digest for bookmark in bookmarks if bookmark.tail], np.int64)
        self._tails: dict[tuple[str, str, int], tuple[Tail, bytes]] = {}

    def forget_marks(self, collections: Iterable[str]) -> None:
        """A scrub's mark stays, since it cannot be made again from the emptied columns."""
        is_stale = pc.field("collection").isin(list(collections)) & (pc.field("kind") != SCRUBBED)
        MARKS.edit(self._folder, self._transaction.manifest, lambda marks: marks.filter(~is_stale))

    def add(self, posts: pa.Table, is_out_of_order: bool = False) -> None:
        """Takes in captures of one collection. Those whose `sequence` is out of order go into segments apart."""
        cuts = [*np.flatnonzero(run_starts(to_ints(posts["load"]))).tolist(), len(posts)]
        decided = [self._decided(posts.slice(start, stop - start)) for start, stop in pairwise(cuts)]
        self._writers[is_out_of_order].write(pa.concat_tables(decided))
        self._posts, self._bytes = self._posts + len(posts), self._bytes + posts.nbytes
        if self._posts >= SEGMENT_POSTS or self._bytes >= SEGMENT_BYTES:
            self.finish()

    def finish(self) -> None:
        """Adds what has been written to the transaction."""
        transaction = self._transaction
        new_files = [transaction.add(*segments) for writer in self._writers if (segments := writer.finish())]
        MARKS.append(self._folder, transaction.manifest, self._deduplicator.marks())
        fold(transaction, new_files, NOTICES.schema.empty_table())
        transaction.merge_indexes()
        self._posts = self._bytes = 0
        self._start_round()

    def move_annotations(self) -> None:
        """Gives what people said of a post to each post that its captures now belong to. Comes after `finish`."""
        old_keys, codes = encode(pa.array(list(self.new_keys), pa.string()), "id")
        is_still_used = np.zeros(len(old_keys), bool)
        for file in self._transaction.live_files():
            is_still_used[captures_of(file, old_keys)[0]] = True
        moves = zip(self.new_keys.items(), is_still_used[codes], strict=True)
        rekey_annotations(
            self._transaction, {old: sorted(new | {old} if stays else new) for (old, new), stays in moves}
        )

    def _start_round(self) -> None:
        self._deduplicator = Deduplicator(self._transaction.live_files(), keeps_equal=True)

    def _decided(self, posts: pa.Table) -> pa.Table:
        collection, load = (posts[name][0].as_py() for name in ("collection", "load"))
        self._deduplicator.start_collection(collection, load)
        posts = with_row_values(with_column(posts, "deleted_in", pa.nulls(len(posts), pa.int64())))
        decisions = self._deduplicator.decide(
            of_decoded(posts), to_ints(posts["sequence"]), tails=self._tails_in(posts)
        )
        decided = decisions.applied_to(posts, load)
        before, after = post_keys(posts), post_keys(decided)
        moved = pc.not_equal(before, after)
        for old, new in zip(before.filter(moved).to_pylist(), after.filter(moved).to_pylist(), strict=True):
            self.new_keys[old].add(new)
        return decided

    def _tails_in(self, posts: pa.Table) -> dict[int, Tail]:
        """The captures that complete the last record of a file which was loaded while it grew."""
        lines, found = to_ints(posts["line"]), {}
        is_tail = np.isin(to_ints(posts["digest"]), self._tail_digests)
        for place in np.flatnonzero(is_tail | np.isin(lines, [line for _, _, line in self._tails])).tolist():
            (post,) = posts.slice(place, 1).to_pylist()
            where = post["collection"], post["source"], post["line"]
            if where in self._tails and post["raw"].startswith(self._tails[where][1]):
                found[place] = self._tails[where][0]
            if is_tail[place]:
                self._tails[where] = Tail(post["id"], post["digest"]), post["raw"]
        return found


def _renewed_group(group: RowGroup, renew: Renewal) -> pa.Table:
    return renew(group.read(SCHEMA.names))
