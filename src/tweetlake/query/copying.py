"""When segments get row copies: in the background, once a process keeps needing them for pages of results."""

import os
import shutil
import threading
from collections import Counter, deque
from collections.abc import Iterable
from contextlib import suppress
from functools import cache

from tweetlake.errors import TweetlakeError
from tweetlake.index.catalog import is_writable
from tweetlake.store.folder import Folder
from tweetlake.store.row_copies import write_copy
from tweetlake.store.segments import posts_in

# A command that shows one page reads a segment once or twice, and so never pays for a copy.
PAGES_BEFORE_COPY = 3
# Smaller segments are cheap to read, and are soon merged.
LEAST_POSTS = 1000
# Copies must not take the room that a load needs.
_LEAST_FREE_BYTES = 4 << 30
_MOST_COUNTED = 100_000


class Copier:
    def __init__(self) -> None:
        self._pages: Counter[tuple[Folder, str]] = Counter()
        self._due: deque[tuple[Folder, str]] = deque()
        self._lock = threading.Lock()
        self._thread: threading.Thread | None = None

    def note_page(self, folder: Folder, segments: Iterable[str]) -> None:
        """Counts a page that had to be read from these segments themselves."""
        # A copy in this machine's cache would outlast a withdrawal on another.
        if folder.store.is_remote:
            return
        with self._lock:
            if len(self._pages) > _MOST_COUNTED:
                self._pages.clear()
            for key in ((folder, name) for name in segments if posts_in(folder, name) >= LEAST_POSTS):
                self._pages[key] += 1
                if self._pages[key] == PAGES_BEFORE_COPY:
                    self._due.append(key)
            if self._due and not self._thread:
                # No daemon, since Arrow may crash if it is stopped in mid-call. It gives up when the program ends.
                self._thread = threading.Thread(target=self._work, name="tweetlake-copy", daemon=False)
                self._thread.start()

    def wait(self) -> None:
        """Returns when the copies that are due have been made."""
        if thread := self._thread:
            thread.join()

    def _work(self) -> None:
        while key := self._next():
            # Without a copy, pages are only slower. After a failure the segment is not tried again.
            with suppress(OSError, ValueError, TweetlakeError):
                _copy(*key)
                with self._lock:
                    del self._pages[key]

    def _next(self) -> tuple[Folder, str] | None:
        with self._lock:
            if self._due and threading.main_thread().is_alive():
                return self._due.popleft()
            self._thread = None
            return None


def copier() -> Copier:
    return _copier_of(os.getpid())


@cache
def _copier_of(process: int) -> Copier:
    """Each process has its own, since threads do not survive a fork."""
    return Copier()


def _copy(folder: Folder, segment: str) -> None:
    if is_writable(folder) and shutil.disk_usage(folder.root).free >= _LEAST_FREE_BYTES:
        write_copy(folder, segment, threading.main_thread().is_alive)
