"""A load: blocks go out to the lanes, their ids are settled in order, and the result is committed as it grows."""

import threading
import time
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from contextlib import ExitStack
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pyarrow as pa

from tweetlake.changes.background import BackgroundMerge
from tweetlake.changes.change import Change, changing
from tweetlake.changes.compact import merge_small_segments
from tweetlake.changes.deletions import notice_marks
from tweetlake.changes.describe import check_collection_name
from tweetlake.changes.ledger import Account, agreed, latest_entries
from tweetlake.changes.load_lane import Decoded, LoadLane, Placement
from tweetlake.changes.matching import Match
from tweetlake.changes.reading import Block, Reader
from tweetlake.changes.report import RESULT, warn_about
from tweetlake.changes.settling import DUPLICATE, Settler
from tweetlake.engines.lanes import Lane, available_cores, open_lanes
from tweetlake.errors import LakeError, UsageError
from tweetlake.index.own import own_sets
from tweetlake.query.snapshot import Snapshot
from tweetlake.sources.files import End, LiveSource, Read, Source
from tweetlake.sources.stream import ReadOptions
from tweetlake.store.commits import check_folder
from tweetlake.store.folder import Folder
from tweetlake.store.manifest import TableFile
from tweetlake.store.segments import SEGMENT_BYTES, SEGMENT_POSTS
from tweetlake.store.tables import LEDGER, MARKS, NOTICES, OUTCOMES, REJECTS, WITHDRAWALS, WITHDRAWN

if TYPE_CHECKING:
    from tweetlake.changes.erasure import Erasure

# The most work that a kill can cost, and the longest that another writer waits for its turn.
COMMIT_SECONDS = 30.0
# Rejects and notices wait in memory for the next commit.
_MAX_PENDING_BYTES = 64 << 20
_FOLLOW_SECONDS = 1.5
_BLOCKS_AHEAD = 4
# Starting workers takes about as long as loading this much without them.
_SMALL_LOAD_BYTES = 48 << 20


class LoadStatus(NamedTuple):
    """For a progress display."""

    bytes_read: int
    # None if a source is a stream.
    bytes_in_all: int | None
    records: int
    # Whether another writer has the turn.
    waiting: bool = False


class _InFlight(NamedTuple):
    lane: Lane
    block: Block
    decoded: Future[Decoded]


class _Round:
    """What the next commit will hold."""

    def __init__(self, change: Change, collection: str, load: int) -> None:
        self.change = change
        self.settler = Settler(change.snapshot.files, collection, load)
        self.posts: dict[Lane, int] = {}
        self.sizes: dict[Lane, int] = {}
        self.writes: deque[Future[None]] = deque()


class Load:
    def __init__(
        self,
        folder: Folder,
        collection: str,
        sources: Sequence[Source | LiveSource],
        options: ReadOptions,
        report: Callable[[LoadStatus], None],
        previous: Snapshot | None,
        part: int | None = None,
    ) -> None:
        """`part` numbers the source, where this is only one task of a load."""
        check_collection_name(collection)
        self._folder, self._collection, self._report = folder, collection, report
        self._snapshot = Snapshot.latest(folder, previous) if check_folder(folder) else None
        self._accounts = [Account(own, source, options) for own, source in enumerate(sources, part or 0)]
        self._is_part = part is not None
        sizes = [account.size for account in self._accounts]
        self._status = LoadStatus(0, None if None in sizes else sum(filter(None, sizes)), 0)
        self._number: int | None = None
        self._lanes: list[Lane] = []
        self._in_flight: deque[_InFlight] = deque()
        self._turn = ExitStack()
        self._round: _Round | None = None
        self._first_touched = 0.0
        self._finish: threading.Event | None = None
        self._match: str | None = None
        self._background: BackgroundMerge | None = None
        self._erasure: Erasure | None = None
        self._withdrawals: list[TableFile] = []
        self._reset_pending()

    def follow(self, finish: threading.Event, match: str | None, aliases: dict[str, str]) -> pa.Table:
        """Runs an endless source until `finish` is set. Each commit is a load of its own, so that each can be cited."""
        if match:
            # A wrong query must be found before anything is connected to.
            Match(match)
        (account,) = self._accounts
        account.is_endless, account.aliases = True, aliases
        self._finish, self._match, self._background = finish, match, BackgroundMerge()
        return self.run(workers=1)

    def run(self, workers: int | None, bookmarks: dict[str, str] | None = None) -> pa.Table:
        """`bookmarks` stand in for those of the lake's own ledger."""
        if workers is not None and workers < 1:
            raise UsageError("A load needs at least one worker.")
        entries = latest_entries(self._snapshot, self._collection) if self._snapshot else {}
        reader = Reader(
            self._accounts,
            bookmarks or {name: bookmark for name, (_, bookmark) in entries.items()},
            workers or available_cores(),
            self._finish,
        )
        # Workers stop before the turn ends, so that none of them is still writing when it is cleared up.
        with self._turn, ExitStack() as running:
            running.callback(reader.stop)
            self._lanes = open_lanes(partial(LoadLane, self._folder, self._match), self._processes(workers))
            for lane in self._lanes:
                running.callback(lane.close)
            for block in reader.blocks():
                self._take(block)
            while self._in_flight:
                self._settle_next()
            self._commit(last=True)
        warn_about(self._accounts)
        return pa.Table.from_pylist(
            [account.result_row() | {"collection": self._collection} for account in self._accounts], RESULT
        )

    def _processes(self, workers: int | None) -> int:
        if workers is None:
            sizes = [account.source.estimated_bytes for account in self._accounts]
            workers = available_cores() if None in sizes or sum(filter(None, sizes)) >= _SMALL_LOAD_BYTES else 1
        return workers if workers > 1 else 0

    def _take(self, block: Block) -> None:
        if block.items:
            # Lanes take blocks in turn, which fills their segments evenly.
            self._lanes.append(lane := self._lanes.pop(0))
            pieces = [event.piece for _, event in block.items if isinstance(event, Read)]
            decoders = [(piece.decode, piece.arguments) for piece in pieces]
            decoded = lane.call("decode", decoders, buffers=[piece.data for piece in pieces])
            for piece in pieces:
                piece.data = b""
            self._in_flight.append(_InFlight(lane, block, decoded))
        while self._in_flight and (
            self._in_flight[0].decoded.done()
            or len(self._in_flight) > _BLOCKS_AHEAD * len(self._lanes)
            or not block.items
        ):
            self._settle_next()
        # When a stream pauses, what has come so far is made safe, and other writers get a turn.
        patience = _FOLLOW_SECONDS if self._finish else COMMIT_SECONDS / 10
        if not block.items and self._touched and time.monotonic() - self._first_touched > patience:
            self._commit()

    def _settle_next(self) -> None:
        lane, block, future = self._in_flight.popleft()
        decoded = future.result()
        findings = iter(decoded.findings)
        pieces, owners, id_parts = [], [], []
        start = 0
        for account, event in block.items:
            if not self._touched:
                self._first_touched = time.monotonic()
            self._touched[account.part] = account
            bytes_read = self._status.bytes_read + event.fingerprint.size - account.fingerprint.size
            self._status = self._status._replace(bytes_read=bytes_read)
            if isinstance(event, End):
                account.end(event)
                continue
            found = next(findings)
            name, first_line = account.locate(event)
            ids = decoded.ids.slice(start, found.posts)
            id_parts.append(account.twins.number(ids, found.made_up) if found.made_up else ids)
            start += found.posts
            pieces.append((name, first_line, found.posts))
            owners.append(account)
            account.add(event, found)
            self._rejects += [(account, name, first_line + line, *rest) for line, *rest in found.rejects]
            self._notices += [
                (account, name, first_line + line, kind, account.aliases.get(subject or "", subject), *rest)
                for line, kind, subject, *rest in found.notices
            ]
            self._pending_bytes += found.kept_bytes
            records = self._status.records + found.posts + len(found.rejects) + len(found.notices)
            self._status = self._status._replace(records=records)
        if start:
            completed = pa.concat_arrays(id_parts) if any(found.made_up for found in decoded.findings) else None
            self._place(lane, decoded, completed, pieces, owners)
        self._report(self._status)
        if self._is_commit_due(lane):
            self._commit()

    def _place(
        self,
        lane: Lane,
        decoded: Decoded,
        ids: pa.Array | None,
        pieces: list[tuple[str, int, int]],
        owners: list[Account],
    ) -> None:
        current, number = self._open_round()
        owner_of = np.repeat(np.arange(len(pieces)), [posts for _, _, posts in pieces])
        gone = np.zeros(len(owner_of), bool)
        if self._erasure:
            gone, lines = lane.call("withdrawn", ids).result()
            for piece, line in zip(owner_of[gone].tolist(), lines.tolist(), strict=True):
                owners[piece].counts["rejected"] += 1
                self._rejects.append((owners[piece], pieces[piece][0], pieces[piece][1] + line, WITHDRAWN, b""))
        # No copy is less full than one that is withdrawn, so none of those is kept.
        verdict = current.settler.settle(decoded.ids if ids is None else ids, np.where(gone, -1, decoded.fullness))
        counts = (
            np.bincount((owner_of * 3 + verdict.outcomes)[~gone], minlength=3 * len(pieces)).reshape(-1, 3).tolist()
        )
        for account, by_outcome in zip(owners, counts, strict=True):
            for outcome, count in zip(OUTCOMES, by_outcome, strict=False):
                account.counts[outcome] += count
        kept = verdict.outcomes != DUPLICATE
        manifest, count = current.change.manifest, int(kept.sum())
        placement = Placement(self._collection, number, manifest.next_sequence, kept, verdict.repeated, pieces, ids)
        manifest.next_sequence += count
        current.posts[lane] = current.posts.get(lane, 0) + count
        current.sizes[lane] = current.sizes.get(lane, 0) + decoded.size * count // len(kept)
        current.writes.append(lane.call("write", placement))
        while current.writes and current.writes[0].done():
            current.writes.popleft().result()

    def _is_commit_due(self, lane: Lane) -> bool:
        patience = _FOLLOW_SECONDS if self._finish and self._round else COMMIT_SECONDS
        if self._pending_bytes > _MAX_PENDING_BYTES or time.monotonic() - self._first_touched > patience:
            return True
        current = self._round
        # The lanes fill at the same pace, so all are sealed when the one that had a block last is full.
        return bool(
            current and (current.posts.get(lane, 0) >= SEGMENT_POSTS or current.sizes.get(lane, 0) >= SEGMENT_BYTES)
        )

    def _open_round(self) -> tuple[_Round, int]:
        if self._round is None or self._number is None:
            waiting = partial(self._report, self._status._replace(waiting=True))
            change = self._turn.enter_context(changing(self._folder, self._snapshot, waiting))
            change.background = self._background
            self._learn_withdrawals(change)
            if self._finish:
                self._number = None
            elif self._number is not None and change.snapshot is not self._snapshot:
                self._check_not_undone(change, self._number)
            # `--as-of N` must never change, so a load cannot go on under its number once a later one has committed.
            if self._number != change.manifest.last_load:
                self._number = change.manifest.last_load = change.manifest.last_load + 1
            assert self._number is not None
            self._round = _Round(change, self._collection, self._number)
        return self._round, self._number

    def _learn_withdrawals(self, change: Change) -> None:
        """At each turn, since something may be withdrawn while a load runs."""
        if (files := WITHDRAWALS.files(change.manifest)) != self._withdrawals:
            from tweetlake.changes.erasure import Erasure

            self._withdrawals, self._erasure = list(files), Erasure.of_lake(self._folder, change.manifest)
            for lane in self._lanes:
                lane.call("obey", self._erasure)

    def _check_not_undone(self, change: Change, number: int) -> None:
        if number not in LEDGER.read(self._folder, LEDGER.files(change.manifest), ["load"])["load"].to_numpy():
            raise LakeError(f"Load {number} was undone while it ran, so it has stopped. Run it again to start afresh.")

    def _commit(self, last: bool = False) -> None:
        accounts = list(self._touched.values())
        # A load of nothing but sources of some other kind leaves no trace.
        if accounts and (self._number is not None or self._is_part or not all(own.is_refused for own in accounts)):
            current, number = self._open_round()
            self._record(current, number, accounts)
            current.change.commit()
            if (last or self._finish) and merge_small_segments(current.change, self._collection, bool(self._finish)):
                current.change.commit()
            self._snapshot = current.change.snapshot
        self._round = None
        self._turn.close()
        self._reset_pending()

    def _record(self, current: _Round, number: int, accounts: list[Account]) -> None:
        change, folder = current.change, self._folder
        seals = [lane.call("seal", own_sets(change.manifest)) for lane in self._lanes]
        for write in current.writes:
            write.result()
        new_files = [change.add(segment) for seal in seals if (segment := seal.result())]
        manifest = change.manifest
        about = manifest.collections.setdefault(self._collection, {})
        if all(account.finished for account in self._accounts):
            about |= agreed([account.about for account in self._accounts if not account.is_refused]) | about
        first_entry = manifest.next_sequence
        manifest.next_sequence += len(accounts)
        rows = [account.ledger_row(self._collection, number, first_entry + n) for n, account in enumerate(accounts)]
        LEDGER.append(folder, manifest, LEDGER.table_of(rows))

        def located(pending: list[tuple[Any, ...]]) -> list[tuple[Any, ...]]:
            return [(self._collection, number, account.part, *rest) for account, *rest in pending]

        rejects, notices = REJECTS.table_of(located(self._rejects)), NOTICES.table_of(located(self._notices))
        for table, found in ((REJECTS, rejects), (NOTICES, notices)):
            table.append(folder, manifest, self._erasure.blanked(found) if self._erasure else found)
        MARKS.append(
            folder,
            manifest,
            pa.concat_tables([current.settler.marks(), notice_marks(change, new_files, notices, number)]),
        )

    def _reset_pending(self) -> None:
        self._touched: dict[int, Account] = {}
        self._rejects: list[tuple[Any, ...]] = []
        self._notices: list[tuple[Any, ...]] = []
        self._pending_bytes = 0
        self._first_touched = time.monotonic()
