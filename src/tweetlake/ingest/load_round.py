"""What the next commit of a load will hold: the posts in the workers, and the tallies of the sources read."""

from collections import Counter, deque
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from typing import TYPE_CHECKING, Any

from tweetlake.index.sets import user_sets
from tweetlake.ingest.deduplication import ADDED, EQUAL, Deduplicator
from tweetlake.ingest.ledger import SourceTally
from tweetlake.ingest.load_worker import Placement
from tweetlake.runtime.workers import Worker
from tweetlake.store.segments import SEGMENT_BYTES, SEGMENT_POSTS
from tweetlake.store.tables import LEDGER, MARKS, NOTICES, REJECTS
from tweetlake.write.folding import fold
from tweetlake.write.transaction import Transaction

if TYPE_CHECKING:
    from tweetlake.write.erasure import Erasure

# A reject or a notice: its source's tally, then the columns of its table from `source` on.
Pending = list[tuple[Any, ...]]


class LoadRound:
    def __init__(self, transaction: Transaction) -> None:
        self.transaction = transaction
        self.deduplicator = Deduplicator(transaction.snapshot.files)
        self._posts: Counter[Worker] = Counter()
        self._sizes: Counter[Worker] = Counter()
        # How many posts the latest block stored.
        self._latest = 0
        self._writes: deque[Future[None]] = deque()
        self._ledger: list[tuple[Any, ...]] = []
        self._rejects: list[tuple[Any, ...]] = []
        self._notices: list[tuple[Any, ...]] = []

    def write(self, worker: Worker, placement: Placement, block_bytes: int) -> None:
        outcomes = placement.decisions.outcomes
        self.transaction.manifest.next_sequence += len(outcomes)
        self.transaction.count(int((outcomes == ADDED).sum()))
        self._posts[worker] += (stored := int((outcomes != EQUAL).sum()))
        self._sizes[worker] += block_bytes * stored // len(outcomes)
        self._latest = stored
        self._writes.append(worker.call("write", placement))
        while self._writes and self._writes[0].done():
            self._writes.popleft().result()

    def is_full(self, worker: Worker) -> bool:
        posts = self._posts[worker]
        # Under 2**17 rows, each entry of an index is a byte shorter.
        return posts >= SEGMENT_POSTS or posts + self._latest >= 2**17 or self._sizes[worker] >= SEGMENT_BYTES

    def add_tallies(self, tallies: Sequence[SourceTally], load: int, rejects: Pending, notices: Pending) -> None:
        for tally in tallies:
            self._ledger.append(tally.ledger_row(load, self.transaction.manifest.next_sequence))
            self.transaction.manifest.next_sequence += 1
        for located, pending in ((self._rejects, rejects), (self._notices, notices)):
            located += [(tally.collection, load, tally.number, *rest) for tally, *rest in pending]

    def commit(
        self, workers: Sequence[Worker], erasure: "Erasure | None", meanwhile: Callable[[], None], more: bool
    ) -> None:
        transaction, folder, manifest = self.transaction, self.transaction.folder, self.transaction.manifest
        finishing = [worker.call("finish", user_sets(manifest)) for worker in workers]
        meanwhile()
        for write in self._writes:
            write.result()
        new_files = [transaction.add(*segments) for finish in finishing if (segments := finish.result())]
        LEDGER.append(folder, manifest, LEDGER.table_of(self._ledger))
        rejects, notices = REJECTS.table_of(self._rejects), NOTICES.table_of(self._notices)
        for table, found in ((REJECTS, rejects), (NOTICES, notices)):
            table.append(folder, manifest, erasure.blanked(found) if erasure else found)
        MARKS.append(folder, manifest, self.deduplicator.marks())
        fold(transaction, new_files, notices)
        transaction.commit(more=more)
