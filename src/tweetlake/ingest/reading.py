"""Reading and unpacking sources in threads, ahead of the workers, and packing their pieces into blocks."""

import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from queue import Empty, Full, Queue

from tweetlake.errors import SourceError
from tweetlake.ingest.ledger import Bookmarks, SourceTally
from tweetlake.sources.files import NO_FINGERPRINT, End, Read

# A block becomes one row group, or several if its posts are short.
BLOCK_BYTES = 8 << 20
# Each block costs about a thousand calls into Arrow, so a load that has blocks enough makes them larger.
_ENOUGH_BLOCKS, _MOST_GROWTH = 64, 2.5
_MAX_BLOCK_ITEMS = 4096
# How far each reading thread may run ahead.
_PIECES_AHEAD = 12
# Smaller files are read together, as one run, since handing each over would cost more than reading it.
_RUN_BYTES = 1 << 19
_PATIENCE_SECONDS = 0.5

Item = tuple[SourceTally, Read | End]
_Handover = Queue[list[Item] | BaseException | None]


@dataclass
class Block:
    items: list[Item] = field(default_factory=list)
    size: int = 0

    @property
    def collection(self) -> str | None:
        return self.items[0][0].collection if self.items else None


class Reader:
    def __init__(
        self, tallies: Sequence[SourceTally], bookmarks: Bookmarks, threads: int, finish: threading.Event | None
    ) -> None:
        """Starts reading. With `finish` the sources are endless, and blocks are handed on at once until it is set."""
        self._bookmarks, self._finish = bookmarks, finish
        self._overdue = _PATIENCE_SECONDS * (0.6 if finish else 4)
        self._runs = _runs(tallies)
        size = sum(tally.source.estimated_bytes or 0 for tally in tallies)
        self._block_bytes = min(max(size / _ENOUGH_BLOCKS, BLOCK_BYTES), _MOST_GROWTH * BLOCK_BYTES)
        # The workers start when they get their first block, so that one should not wait to be filled.
        self._first_bytes = BLOCK_BYTES / 8 if size > 4 * BLOCK_BYTES else BLOCK_BYTES
        self._in_order: Queue[_Handover | None] = Queue(threads)
        self._taking = threading.Lock()
        self._stopped = threading.Event()
        for _ in range(threads):
            threading.Thread(target=self._read_runs, daemon=True).start()

    def blocks(self) -> Iterator[Block]:
        """Blocks in the order of the sources, each of one collection. When input is slow they are small, or empty."""
        block, started, wanted = Block(), time.monotonic(), self._first_bytes
        while handover := self._in_order.get():
            while True:
                try:
                    items = handover.get(timeout=_PATIENCE_SECONDS)
                except Empty:
                    items = None if self._finish and self._finish.is_set() else []
                if items is None:
                    break
                if isinstance(items, BaseException):
                    raise items
                if items and block.collection not in (None, items[0][0].collection):
                    yield block
                    block, started = Block(), time.monotonic()
                block.items += items
                block.size += _size_of(items)
                is_overdue = not items or time.monotonic() - started > self._overdue
                if block.size >= wanted or len(block.items) >= _MAX_BLOCK_ITEMS or is_overdue:
                    yield block
                    block, started, wanted = Block(), time.monotonic(), self._block_bytes
            if self._finish and self._finish.is_set():
                break
        yield block

    def stop(self) -> None:
        self._stopped.set()

    def _read_runs(self) -> None:
        while not self._stopped.is_set():
            handover: _Handover = Queue(_PIECES_AHEAD)
            with self._taking:
                run = next(self._runs, None)
                self._put(self._in_order, handover if run else None)
            if not run:
                return
            try:
                self._read_run(run, handover)
            except BaseException as error:
                self._put(handover, error)
            self._put(handover, None)

    def _read_run(self, run: list[SourceTally], handover: _Handover) -> None:
        items: list[Item] = []
        size = 0
        for tally in run:
            for event in self._events(tally):
                items.append((tally, event))
                size += _size_of(items[-1:])
                if size >= _RUN_BYTES or tally.size is None:
                    self._put(handover, items)
                    items, size = [], 0
                    # A stream that never pauses, such as standard input, cannot notice by itself.
                    if self._finish and self._finish.is_set():
                        return
                if self._stopped.is_set():
                    return
        if items:
            self._put(handover, items)

    def _events(self, tally: SourceTally) -> Iterator[Read | End]:
        try:
            yield from tally.events(self._bookmarks.get((tally.collection, tally.source.name)))
        except SourceError as error:
            yield End(NO_FINGERPRINT, str(error))
        except OSError as error:
            # No fingerprint matches this one, so a later load tries the whole source again.
            yield End(NO_FINGERPRINT, f"cannot be read: {error.strerror or error}")

    def _put(self, queue: Queue[_Handover | None] | _Handover, value: object) -> None:
        while not self._stopped.is_set():
            with suppress(Full):
                return queue.put(value, timeout=_PATIENCE_SECONDS)  # type: ignore[arg-type]
        return None


def _size_of(items: list[Item]) -> int:
    return sum(len(event.piece.data) for _, event in items if isinstance(event, Read))


def _runs(tallies: Sequence[SourceTally]) -> Iterator[list[SourceTally]]:
    run: list[SourceTally] = []
    size = 0
    for tally in tallies:
        if run and run[0].collection != tally.collection:
            yield run
            run, size = [], 0
        run.append(tally)
        size += _RUN_BYTES if tally.size is None else tally.size + 2048
        if size >= _RUN_BYTES:
            yield run
            run, size = [], 0
    if run:
        yield run
