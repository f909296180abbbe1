"""Choosing the worker for each block of a load."""

from collections import Counter
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from tweetlake.formats.json.records import is_mostly_compiled
from tweetlake.formats.piece import Piece
from tweetlake.ingest.load_worker import LoadWorker
from tweetlake.runtime.workers import InlineWorker, ProcessWorker, ThreadWorker, Worker

if TYPE_CHECKING:
    from tweetlake.write.erasure import Erasure

BLOCKS_AHEAD = 2


class LoadWorkers:
    """Threads for the blocks that compiled code decodes, and processes for those that Python does.

    Each kind starts when it is first needed. With a `count` of 1, the caller's thread does all the work.
    """

    def __init__(
        self, factory: Callable[[], LoadWorker], count: int, has_many_collections: bool, may_compile: bool
    ) -> None:
        self._may_compile = may_compile
        self.count, self._factory, self._has_many_collections = count, factory, has_many_collections
        self._by_kind: dict[Callable[[Callable[[], object]], Worker], list[Worker]] = {}
        self._blocks_taken: Counter[str | None] = Counter()
        self._erasure: Erasure | None = None

    @property
    def all(self) -> list[Worker]:
        return [worker for workers in self._by_kind.values() for worker in workers]

    def next_for(self, collection: str | None, pieces: Sequence[Piece]) -> Worker:
        """Blocks go round the workers, which fills their segments evenly. One small collection of many stays whole."""
        workers = self._started(self._kind_for(pieces))
        if not (self._has_many_collections and 0 < self._blocks_taken[collection] < BLOCKS_AHEAD):
            workers.append(workers.pop(0))
        self._blocks_taken[collection] += 1
        return workers[-1]

    def obey(self, erasure: "Erasure") -> None:
        self._erasure = erasure
        for worker in self.all:
            worker.call("obey", erasure)

    def close(self) -> None:
        for worker in self.all:
            worker.close()

    def _kind_for(self, pieces: Sequence[Piece]) -> Callable[[Callable[[], object]], Worker]:
        if self.count == 1:
            return InlineWorker
        if not pieces:
            return next(iter(self._by_kind), ThreadWorker)
        return (
            ThreadWorker
            if self._may_compile and is_mostly_compiled(max(pieces, key=lambda piece: len(piece.data)))
            else ProcessWorker
        )

    def _started(self, kind: Callable[[Callable[[], object]], Worker]) -> list[Worker]:
        if kind not in self._by_kind:
            workers = self._by_kind[kind] = []
            for _ in range(self.count):
                workers.append(kind(self._factory))
                if self._erasure is not None:
                    workers[-1].call("obey", self._erasure)
        return self._by_kind[kind]
