"""What the next commit of a load will hold: posts in the lanes, and the accounts of the collections that it reached."""

from collections import Counter, deque
from collections.abc import Sequence
from concurrent.futures import Future
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from tweetlake.changes.change import Change
from tweetlake.changes.deletions import notice_marks
from tweetlake.changes.ledger import Account
from tweetlake.changes.load_lane import Placement
from tweetlake.changes.settling import Settler
from tweetlake.engines.lanes import Lane
from tweetlake.index.own import own_sets
from tweetlake.store.segments import SEGMENT_BYTES, SEGMENT_POSTS
from tweetlake.store.tables import LEDGER, MARKS, NOTICES, REJECTS

if TYPE_CHECKING:
    from tweetlake.changes.erasure import Erasure

# A reject or a notice: its source's account, then the columns of its table from `source` on.
Pending = list[tuple[Any, ...]]


class LoadRound:
    def __init__(self, change: Change) -> None:
        self.change = change
        self.settler = Settler(change.snapshot.files)
        self._posts: Counter[Lane] = Counter()
        self._sizes: Counter[Lane] = Counter()
        self._writes: deque[Future[None]] = deque()
        self._ledger: list[tuple[Any, ...]] = []
        self._rejects: list[tuple[Any, ...]] = []
        self._notices: list[tuple[Any, ...]] = []

    def write(self, lane: Lane, placement: Placement, block_bytes: int) -> None:
        self.change.manifest.next_sequence += (count := int(placement.kept.sum()))
        self._posts[lane] += count
        self._sizes[lane] += block_bytes * count // len(placement.kept)
        self._writes.append(lane.call("write", placement))
        while self._writes and self._writes[0].done():
            self._writes.popleft().result()

    def is_full(self, lane: Lane) -> bool:
        return self._posts[lane] >= SEGMENT_POSTS or self._sizes[lane] >= SEGMENT_BYTES

    def account_for(self, accounts: Sequence[Account], load: int, rejects: Pending, notices: Pending) -> None:
        for account in accounts:
            self._ledger.append(account.ledger_row(load, self.change.manifest.next_sequence))
            self.change.manifest.next_sequence += 1
        for located, pending in ((self._rejects, rejects), (self._notices, notices)):
            located += [(account.collection, load, account.part, *rest) for account, *rest in pending]

    def commit(self, lanes: Sequence[Lane], erasure: "Erasure | None") -> None:
        change, folder, manifest = self.change, self.change.folder, self.change.manifest
        seals = [lane.call("seal", own_sets(manifest)) for lane in lanes]
        for write in self._writes:
            write.result()
        new_files = [change.add(*segments) for seal in seals if (segments := seal.result())]
        LEDGER.append(folder, manifest, LEDGER.table_of(self._ledger))
        rejects, notices = REJECTS.table_of(self._rejects), NOTICES.table_of(self._notices)
        for table, found in ((REJECTS, rejects), (NOTICES, notices)):
            table.append(folder, manifest, erasure.blanked(found) if erasure else found)
        marks = [self.settler.marks(), notice_marks(change, new_files, notices)]
        MARKS.append(folder, manifest, pa.concat_tables(marks))
        change.commit()
