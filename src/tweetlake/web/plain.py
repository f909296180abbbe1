"""/q2 and /q3: plain text, straight from the prepared shards."""

import threading
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, TypeVar

from tweetlake.errors import UsageError
from tweetlake.web.background import repeat
from tweetlake.web.pool import BusyError, place_in
from tweetlake.web.questions import MAX_PAGE
from tweetlake.web.settings import Settings

if TYPE_CHECKING:
    from tweetlake.query.snapshot import Snapshot
    from tweetlake.ranking.service import Ranker

T = TypeVar("T")
# Requests that look at more than this take turns, so that the others keep their pace.
_LIGHT_POSTS, _LIGHT_CONTACTS = 200_000, 5_000
THREADS = 16


class Plain:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._ranker: Ranker | None = None
        self._awaited: list[Snapshot] = []
        self._is_ready = threading.Event()
        self._waiting, self._heavy = threading.Semaphore(THREADS), threading.Semaphore(1)
        repeat(self._refresh, settings.lake, settings.shards, settings.demand)

    def q2(self, user_id: str, type: str, phrase: str, hashtag: str) -> bytes:
        if not user_id.isdecimal() and ":" not in user_id:
            raise UsageError("'user_id' takes an account's id.")
        scored = partial(self._current().contacts.scored, user_id, type, phrase, hashtag)
        return (scored(_LIGHT_CONTACTS) or self._in_turn(scored))[1][:-1].tobytes()

    def q3(self, uid_start: int, uid_end: int, time_start: int, time_end: int, n1: int, n2: int) -> bytes:
        if uid_start > uid_end or time_start > time_end:
            raise UsageError("A range ends before it starts.")
        ranges = (uid_start, uid_end), (time_start, time_end)
        topics = partial(self._current().topics, *ranges, min(n1, MAX_PAGE), min(n2, MAX_PAGE))
        reply = topics(_LIGHT_POSTS)
        return self._in_turn(topics) if reply is None else reply

    def _current(self) -> "Ranker":
        if (ranker := self._ranker) is None:
            self._settings.demand.announce()
            with place_in(self._waiting, 0):
                self._is_ready.wait(self._settings.time_limit)
            if (ranker := self._ranker) is None:
                raise BusyError("The server is still preparing this lake. Try again in a moment.")
        return ranker

    def _in_turn(self, work: Callable[[int], T | None]) -> T:
        with place_in(self._waiting, 0), place_in(self._heavy, self._settings.time_limit):
            result = work(2**62)
        assert result is not None
        return result

    def _refresh(self) -> None:
        from tweetlake.ranking.service import latest_ranker

        self._ranker = latest_ranker(self._settings.lake, self._settings.shards, self._ranker, self._awaited)
        self._is_ready.set() if self._ranker else self._is_ready.clear()
