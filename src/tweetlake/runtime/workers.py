"""Workers: objects that live in this process or in another, and run the calls sent to them in order.

A load keeps each decoded batch in its worker until it is deduplicated, so no post is sent back or staged on disk.
`multiprocessing` is not used: forking is unsafe while Arrow's threads run, and spawning reruns the user's script.
"""

import os
import pickle
import subprocess
import sys
import tempfile
import threading
from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing, suppress
from functools import partial
from itertools import cycle
from typing import IO, Any, Protocol, TypeVar

from tweetlake.errors import TweetlakeError
from tweetlake.runtime.startup import KEEP_FREED_MEMORY

R = TypeVar("R")
# Larger than any call's buffers. The file is sparse, so only what is used takes memory.
_SLOT_BYTES = 1 << 30


class Worker(Protocol):
    def call(self, method: str, *arguments: Any, buffers: Sequence[bytes] | None = None) -> Future[Any]:
        """Calls a method of the worker's object. `buffers` arrive as an iterable, after the other arguments."""

    def close(self) -> None: ...


class InlineWorker:
    def __init__(self, factory: Callable[[], object]) -> None:
        self._target = factory()

    def call(self, method: str, *arguments: Any, buffers: Sequence[bytes] | None = None) -> Future[Any]:
        future: Future[Any] = Future()
        future.set_result(getattr(self._target, method)(*arguments, *([] if buffers is None else [buffers])))
        return future

    def close(self) -> None:
        del self._target


class ThreadWorker:
    """For work that seldom holds the interpreter's lock. Nothing is copied, and it starts at once."""

    def __init__(self, factory: Callable[[], object]) -> None:
        self._target, self._thread = factory(), ThreadPoolExecutor(1)

    def call(self, method: str, *arguments: Any, buffers: Sequence[bytes] | None = None) -> Future[Any]:
        return self._thread.submit(getattr(self._target, method), *arguments, *([] if buffers is None else [buffers]))

    def close(self) -> None:
        self._thread.shutdown(cancel_futures=True)


class ProcessWorker:
    def __init__(self, factory: Callable[[], object], settings: Mapping[str, str] = KEEP_FREED_MEMORY) -> None:
        # Buffers go through a file without a name: a pipe would be slower, and a kill leaves nothing behind.
        self._spool = _nameless_file()
        self._free_slots: deque[int] = deque()
        self._slots = 0
        self._waiting: deque[tuple[Future[Any], int | None]] = deque()
        self._lock = threading.Lock()
        self._stopped = False
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", "tweetlake.runtime.worker_main", str(self._spool.fileno())],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            pass_fds=[self._spool.fileno()],
            env={**settings, **os.environ, "PYTHONPATH": os.pathsep.join(filter(None, sys.path))},
            # Ctrl-C reaches the driver alone, which then stops its workers.
            process_group=0,
        )
        assert self._process.stdin and self._process.stdout
        self._requests, self._replies = self._process.stdin, self._process.stdout
        self._send(factory)
        self._receiver = threading.Thread(target=self._receive, daemon=True)
        self._receiver.start()

    def call(self, method: str, *arguments: Any, buffers: Sequence[bytes] | None = None) -> Future[Any]:
        slot, spans = (None, None) if buffers is None else self._spool_out(buffers)
        future: Future[Any] = Future()
        with self._lock:
            if self._stopped:
                raise self._died()
            self._waiting.append((future, slot))
        self._send((method, arguments, spans))
        return future

    def close(self) -> None:
        self._process.kill()
        self._receiver.join()
        with suppress(BrokenPipeError):
            self._requests.close()
        self._replies.close()
        self._spool.close()

    def _spool_out(self, buffers: Sequence[bytes]) -> tuple[int, list[tuple[int, int]]]:
        if not self._free_slots:
            self._free_slots.append(self._slots)
            self._slots += 1
        slot = self._free_slots.pop()
        self._spool.seek(slot * _SLOT_BYTES)
        spans = [(self._spool.tell(), self._spool.write(buffer)) for buffer in buffers]
        self._spool.flush()
        return slot, spans

    def _send(self, message: object) -> None:
        # If the worker has died, the receiver tells the callers.
        with suppress(BrokenPipeError):
            self._requests.write(pickle.dumps(message, pickle.HIGHEST_PROTOCOL))
            self._requests.flush()

    def _receive(self) -> None:
        try:
            while True:
                result, error = pickle.load(self._replies)
                future, slot = self._waiting.popleft()
                if slot is not None:
                    self._free_slots.append(slot)
                if error is None:
                    future.set_result(result)
                else:
                    future.set_exception(error)
        except (EOFError, pickle.UnpicklingError):
            pass
        finally:
            self._process.kill()
            self._process.wait()
            with self._lock:
                self._stopped = True
            for future, _ in self._waiting:
                future.set_exception(self._died())

    def _died(self) -> TweetlakeError:
        return TweetlakeError(
            f"A worker process stopped with status {self._process.returncode}, perhaps for lack of memory. "
            "What was committed is safe. Run the command again to go on, with fewer --workers if need be."
        )


def _nameless_file() -> IO[bytes]:
    if hasattr(os, "memfd_create"):
        return os.fdopen(os.memfd_create("tweetlake"), "w+b")
    return tempfile.TemporaryFile()


def available_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def processes_for(posts: int) -> int:
    """How many worker processes to use. Starting them takes about as long as 200,000 posts do without them."""
    return available_cores() if posts > 200_000 else 0


def run_in_worker(function: Callable[..., object], *arguments: Any) -> None:
    """Runs a call that needs much memory in a separate process, which gives all of it back."""
    with closing(ProcessWorker(partial(partial, function), settings={})) as worker:
        worker.call("__call__", *arguments).result()


def map_in_workers(function: Callable[..., R], calls: Sequence[tuple[Any, ...]], processes: int) -> Iterator[R]:
    """The results of the calls, in order, from that many workers. With fewer than two, from the caller's process."""
    processes = min(processes, len(calls))
    workers = start_workers(partial(partial, function), processes if processes > 1 else 0)
    running: deque[Future[R]] = deque()
    try:
        for worker, arguments in zip(cycle(workers), calls, strict=False):
            running.append(worker.call("__call__", *arguments))
            if len(running) >= 2 * len(workers):
                yield running.popleft().result()
        while running:
            yield running.popleft().result()
    finally:
        for worker in workers:
            worker.close()


def start_workers(factory: Callable[[], object], processes: int) -> list[Worker]:
    """Starts a worker in each of that many processes, or for 0 a single one in the caller's process."""
    return [ProcessWorker(factory) for _ in range(processes)] or [InlineWorker(factory)]
