"""The processes that answer /api for one worker of the server."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from typing import Any

from tweetlake.errors import TweetlakeError, UsageError
from tweetlake.runtime.workers import ProcessWorker

# Enough that a few slow questions leave room for quick ones. Downloads have places of their own, since they last.
_QUESTIONS, _DOWNLOADS = 6, 2
_WAITING = 24
# Each request that runs or waits here takes one of the server's threads.
THREADS = _QUESTIONS + _DOWNLOADS + _WAITING


class BusyError(TweetlakeError):
    """The server has no room for the request now."""


class Pool:
    def __init__(self, factory: Callable[[], object], time_limit: float) -> None:
        self._factory, self._time_limit = factory, time_limit
        self._idle = [self._start()]
        self._admitted = threading.Semaphore(_QUESTIONS + _WAITING)
        self._questions, self._downloads = threading.Semaphore(_QUESTIONS), threading.Semaphore(_DOWNLOADS)

    @contextmanager
    def answerer(self, is_download: bool) -> Iterator[Callable[..., Any]]:
        """Gives a function that calls a method of an answerer. One that is left in mid-work is stopped."""
        with (
            place_in(self._downloads if is_download else self._admitted, 0),
            nullcontext() if is_download else place_in(self._questions, self._time_limit),
        ):
            try:
                worker = self._idle.pop()
            except IndexError:
                worker = self._start()
            is_sound = False

            def call(method: str, *arguments: Any) -> Any:
                nonlocal is_sound
                try:
                    return worker.call(method, *arguments).result(self._time_limit)
                except TimeoutError:
                    raise BusyError(
                        f"The request took longer than the limit of {self._time_limit:g} s. Narrow its query."
                    ) from None
                except UsageError:
                    is_sound = True
                    raise

            try:
                yield call
                is_sound = True
            finally:
                if is_sound:
                    self._idle.append(worker)
                else:
                    worker.close()

    def _start(self) -> ProcessWorker:
        return ProcessWorker(self._factory, settings={})


@contextmanager
def place_in(places: threading.Semaphore, patience: float) -> Iterator[None]:
    if not places.acquire(timeout=patience):
        raise BusyError("The server is busy with other heavy requests. Try again in a moment.")
    try:
        yield
    finally:
        places.release()
