"""A load: workers decode blocks, the driver deduplicates their ids in order, and it commits as it goes."""

import threading
import time
from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import Future
from contextlib import ExitStack
from functools import partial
from itertools import islice
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pyarrow as pa

from tweetlake.errors import LakeError
from tweetlake.formats.extraction.tape import is_extractor_ready
from tweetlake.formats.read_options import ReadOptions
from tweetlake.ingest.deduplication import Tail
from tweetlake.ingest.ledger import Bookmarks, SourceTally, agreed, latest_bookmarks
from tweetlake.ingest.load_round import LoadRound, Pending
from tweetlake.ingest.load_worker import Decoded, LoadWorker, Placement
from tweetlake.ingest.load_workers import BLOCKS_AHEAD, LoadWorkers
from tweetlake.ingest.matching import Match
from tweetlake.ingest.precompiling import Precompiler
from tweetlake.ingest.reading import Block, Reader
from tweetlake.ingest.report import RESULT, warn_about
from tweetlake.query.snapshot import Snapshot
from tweetlake.runtime.arrays import whole, with_column
from tweetlake.runtime.workers import Worker, available_cores
from tweetlake.sources.files import End, LiveSource, Read, Source
from tweetlake.store.commits import check_folder
from tweetlake.store.folder import Folder
from tweetlake.store.manifest import TableFile, check_collection_name
from tweetlake.store.tables import LEDGER, WITHDRAWALS, WITHDRAWN
from tweetlake.write.follower_merges import FollowerMerges
from tweetlake.write.merging import merge_small_segments
from tweetlake.write.transaction import Transaction, open_transaction

if TYPE_CHECKING:
    from tweetlake.write.erasure import Erasure

# The most work that a kill can cost, and the longest that another writer waits for the write lock.
COMMIT_SECONDS = 30.0
# Rejects and notices wait in memory for the next commit.
_MAX_PENDING_BYTES = 64 << 20
_FOLLOW_SECONDS = 0.7
# Starting workers takes about as long as loading this much without them.
_SMALL_LOAD_BYTES = 48 << 20
# Compiling the extractor, once after an installation, takes as long as it saves on this many small loads.
_WORTH_COMPILING = 8
# The sources of each collection. Each collection gets a separate load number.
Plan = Mapping[str, Sequence[Source | LiveSource]]


class LoadStatus(NamedTuple):
    """How far a load has come, for a progress display."""

    bytes_read: int
    # None if a source is a stream.
    bytes_in_all: int | None
    records: int
    # Whether another writer has the write lock.
    waiting: bool = False


class _InFlight(NamedTuple):
    worker: Worker
    block: Block
    decoded: Future[Decoded]


class Load:
    def __init__(
        self,
        folder: Folder,
        plan: Plan,
        options: ReadOptions,
        report: Callable[[LoadStatus], None],
        previous: Snapshot | None,
        source_number: int | None = None,
    ) -> None:
        """Prepares a load. `source_number` is given when this is one Spark task of a larger load."""
        for collection in plan:
            check_collection_name(collection)
        self._folder, self._collection, self._report, self._options = folder, "", report, options
        self._snapshot = Snapshot.latest(folder, previous) if check_folder(folder) else None
        self._tallies = {
            collection: [
                SourceTally(collection, number, source, options)
                for number, source in enumerate(sources, source_number or 0)
            ]
            for collection, sources in plan.items()
        }
        self._all = [tally for tallies in self._tallies.values() for tally in tallies]
        self._is_task = source_number is not None
        sizes = [tally.size for tally in self._all]
        self._status = LoadStatus(0, None if None in sizes else sum(filter(None, sizes)), 0)
        self._number: int | None = None
        self._workers: LoadWorkers
        self._blocks: Iterator[Block]
        self._in_flight: deque[_InFlight] = deque()
        self._write_lock = ExitStack()
        self._round: LoadRound | None = None
        self._finish: threading.Event | None = None
        self._match: str | None = None
        self._merges: FollowerMerges | None = None
        self._precompiler = Precompiler()
        self._erasure: Erasure | None = None
        self._withdrawals: list[TableFile] = []
        self._touched: dict[SourceTally, None] = {}
        self._rejects: Pending = []
        self._notices: Pending = []
        self._pending_bytes = 0
        self._pending_since: float | None = None

    def follow(self, finish: threading.Event, match: str | None, aliases: dict[str, str]) -> pa.Table:
        """Runs an endless source until `finish` is set. Each commit is a separate load, so that each can be cited."""
        if match:
            # A wrong query must be found before anything is connected to.
            Match(match)
        (tally,) = self._all
        tally.is_endless, tally.aliases = True, aliases
        self._finish, self._match, self._merges = finish, match, FollowerMerges(self._folder, tally.collection)
        try:
            result = self.run(workers=1)
            self._merges.finish(self._snapshot)
            return result
        finally:
            self._precompiler.close()
            self._merges.abandon()

    def run(self, workers: int | None, bookmarks: Bookmarks | None = None) -> pa.Table:
        """Loads the sources, and returns a row for each. `bookmarks`, if given, replace those in the lake's ledger."""
        if bookmarks is None:
            bookmarks = latest_bookmarks(self._snapshot, list(self._tallies)) if self._snapshot else {}
        reader = Reader(self._all, bookmarks, workers or available_cores(), self._finish)
        # Workers stop before the write lock is released, so that none is still writing when files are swept.
        with self._write_lock, ExitStack() as running:
            running.callback(reader.stop)
            self._workers = self._workers_for(workers)
            running.callback(self._workers.close)
            self._blocks = reader.blocks()
            for block in self._blocks:
                self._take(block)
            while self._in_flight:
                self._deduplicate_next()
            self._commit(last=True)
        warn_about(self._all)
        return pa.Table.from_pylist([tally.result_row() for tally in self._all], RESULT)

    def _workers_for(self, count: int | None) -> LoadWorkers:
        sizes = [tally.source.estimated_bytes for tally in self._all]
        size, is_stream = sum(filter(None, sizes)), None in sizes
        is_small = size < _SMALL_LOAD_BYTES and not is_stream
        threshold = _SMALL_LOAD_BYTES * (1 if is_small or is_extractor_ready() else _WORTH_COMPILING)
        # A stream has to show first that it is large.
        factory = partial(LoadWorker, self._folder, self._options, self._match, 0 if size >= threshold else threshold)
        count = count or (1 if is_small else available_cores())
        return LoadWorkers(factory, count, len(self._tallies) > 1, may_compile=size >= threshold or is_stream)

    def _send(self, block: Block) -> None:
        if block.items:
            pieces = [event.piece for _, event in block.items if isinstance(event, Read)]
            worker = self._workers.next_for(block.collection, pieces)
            decoders = [(piece.decode, piece.arguments) for piece in pieces]
            decoded = worker.call("decode", decoders, buffers=[piece.data for piece in pieces])
            for piece in pieces:
                piece.data = b""
            self._in_flight.append(_InFlight(worker, block, decoded))

    def _send_ahead(self) -> None:
        """Gives the workers something to do during a commit. A stream could keep the commit waiting."""
        if self._workers.count > 1 and self._status.bytes_in_all is not None:
            room = 2 * BLOCKS_AHEAD * self._workers.count - len(self._in_flight)
            for block in islice(self._blocks, max(0, room)):
                self._send(block)

    def _take(self, block: Block) -> None:
        self._send(block)
        while self._in_flight and (
            self._in_flight[0].decoded.done()
            or len(self._in_flight) > BLOCKS_AHEAD * self._workers.count
            or not block.items
        ):
            self._deduplicate_next()
        # When a stream pauses, what has come so far is made safe, and other writers can get the lock.
        patience = _FOLLOW_SECONDS if self._finish else COMMIT_SECONDS / 10
        if not block.items and self._has_waited(patience):
            self._commit()

    def _deduplicate_next(self) -> None:
        worker, block, future = self._in_flight.popleft()
        decoded = future.result()
        if block.collection and block.collection != self._collection:
            self._hand_over_collection()
            self._collection, self._number = block.collection, None
        self._pending_since = self._pending_since or time.monotonic()
        findings = iter(decoded.findings)
        pieces, owners, id_chunks = [], [], []
        tails: dict[int, Tail] = {}
        start = 0
        for tally, event in block.items:
            self._touched[tally] = None
            bytes_read = self._status.bytes_read + event.fingerprint.size - tally.fingerprint.size
            self._status = self._status._replace(bytes_read=bytes_read)
            if isinstance(event, End):
                tally.end(event)
                continue
            found = next(findings)
            name, first_line = tally.locate(event)
            ids = whole(decoded.captures["id"].slice(start, found.posts))
            id_chunks.append(tally.twins.number(ids, found.made_up) if found.made_up else ids)
            if tail := tally.tail_among(found.posts):
                tails[start + tail[0]] = tail[1]
            start += found.posts
            pieces.append((name, first_line, found.posts))
            owners.append(tally)
            tally.add(event, found)
            self._rejects += [(tally, name, first_line + line, *rest) for line, *rest in found.rejects]
            self._notices += [
                (tally, name, first_line + line, kind, tally.aliases.get(subject or "", subject), *rest)
                for line, kind, subject, *rest in (*found.notices, *found.remarks)
            ]
            self._pending_bytes += found.kept_bytes
            records = self._status.records + found.posts + len(found.rejects) + len(found.notices)
            self._status = self._status._replace(records=records)
        if start:
            completed = pa.concat_arrays(id_chunks) if any(found.made_up for found in decoded.findings) else None
            self._place(worker, decoded, completed, pieces, owners, tails)
        self._report(self._status)
        if self._is_commit_due(worker):
            self._commit()

    def _place(
        self,
        worker: Worker,
        decoded: Decoded,
        ids: pa.Array | None,
        pieces: list[tuple[str, int, int]],
        owners: list[SourceTally],
        tails: dict[int, Tail],
    ) -> None:
        current, number = self._open_round()
        owner_of = np.repeat(np.arange(len(pieces)), [posts for _, _, posts in pieces])
        gone = np.zeros(len(owner_of), bool)
        captures = decoded.captures if ids is None else with_column(decoded.captures, "id", ids)
        if self._erasure:
            gone, lines, captures = worker.call("erase", ids).result()
            for piece, line in zip(owner_of[gone].tolist(), lines.tolist(), strict=True):
                owners[piece].counts["rejected"] += 1
                self._rejects.append((owners[piece], pieces[piece][0], pieces[piece][1] + line, WITHDRAWN, b""))
        sequence = current.transaction.manifest.next_sequence
        decisions = current.deduplicator.decide(captures, np.arange(len(captures)) + sequence, gone, tails)
        counts = np.bincount((owner_of * 4 + decisions.outcomes)[~gone], minlength=4 * len(pieces)).reshape(-1, 4)
        end = 0
        for tally, (_, _, posts), by_outcome in zip(owners, pieces, counts.tolist(), strict=True):
            tally.count(*by_outcome)
            if posts:
                end += posts
                tally.tail = (
                    None
                    if gone[end - 1]
                    else Tail(captures["id"][end - 1].as_py(), captures["digest"][end - 1].as_py())
                )
        current.write(worker, Placement(self._collection, number, sequence, decisions, pieces, ids), decoded.size)

    def _is_commit_due(self, worker: Worker) -> bool:
        patience = _FOLLOW_SECONDS if self._finish and self._round else COMMIT_SECONDS
        if self._pending_bytes > _MAX_PENDING_BYTES or self._has_waited(patience):
            return True
        # The workers fill at the same pace, so all are finished when the one that had a block last is full.
        return bool(self._round and self._round.is_full(worker))

    def _open_round(self) -> tuple[LoadRound, int]:
        if self._round is None:
            waiting = partial(self._report, self._status._replace(waiting=True))
            transaction = self._write_lock.enter_context(open_transaction(self._folder, self._snapshot, waiting))
            self._learn_withdrawals(transaction)
            if self._finish:
                self._number = None
            elif self._number is not None and transaction.snapshot is not self._snapshot:
                self._check_not_undone(transaction, self._number)
            self._round = LoadRound(transaction)
        transaction = self._round.transaction
        self._number = transaction.next_step() if self._number is None else transaction.number()
        self._round.deduplicator.start_collection(self._collection, self._number)
        return self._round, self._number

    def _learn_withdrawals(self, transaction: Transaction) -> None:
        """Tells the workers what is withdrawn. It runs for each commit, since that may change during a load."""
        if (files := WITHDRAWALS.files(transaction.manifest)) != self._withdrawals:
            from tweetlake.write.erasure import Erasure

            self._withdrawals, self._erasure = list(files), Erasure.of_lake(self._folder, transaction.manifest)
            self._workers.obey(self._erasure)

    def _check_not_undone(self, transaction: Transaction, number: int) -> None:
        if number not in LEDGER.read(self._folder, LEDGER.files(transaction.manifest), ["load"])["load"].to_numpy():
            raise LakeError(f"Load {number} was undone while it ran, so it has stopped. Run it again to start afresh.")

    def _hand_over_collection(self) -> None:
        """Hands what has been read of the current collection to the round."""
        tallies, all_tallies = list(self._touched), self._tallies.get(self._collection, [])
        # A load of nothing but sources of some other kind leaves no trace.
        if tallies and (self._number is not None or self._is_task or not all(tally.is_refused for tally in tallies)):
            current, number = self._open_round()
            about = current.transaction.manifest.collections.setdefault(self._collection, {})
            if all(tally.finished for tally in all_tallies):
                about |= agreed([tally.about for tally in all_tallies if not tally.is_refused]) | about
            current.add_tallies(tallies, number, self._rejects, self._notices)
        self._touched, self._rejects, self._notices = {}, [], []

    def _commit(self, last: bool = False) -> None:
        self._hand_over_collection()
        if current := self._round:
            if self._merges:
                self._merges.spare(current.transaction)
            current.commit(self._workers.all, self._erasure, self._send_ahead, more=not (last or self._finish))
            if self._merges:
                self._merges.advance(current.transaction)
                self._precompiler.advance(self._status.records)
            elif last and merge_small_segments(current.transaction, self._tallies, thorough=False):
                current.transaction.commit()
            self._snapshot = current.transaction.snapshot
        self._round, self._pending_bytes, self._pending_since = None, 0, None
        self._write_lock.close()

    def _has_waited(self, seconds: float) -> bool:
        return self._pending_since is not None and time.monotonic() - self._pending_since > seconds
