"""Merges that run while a follower commits, instead of holding a commit up."""

import shutil
import threading
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Generic, TypeVar

from tweetlake.errors import TweetlakeError
from tweetlake.store.files import partial_name
from tweetlake.store.folder import Folder
from tweetlake.store.head import read_head

R = TypeVar("R")


class BackgroundMerge(Generic[R]):
    """Runs one merge at a time, in a thread, into a scratch folder that an erasure clears.

    It holds no lock, so its result may be used only if what it merged is still as it was.
    """

    def __init__(self, folder: Folder) -> None:
        self._folder, self._scratch = folder, folder.indexes / partial_name()
        self._thread: threading.Thread | None = None
        self._result: R | None = None
        # Those that the merge covers, until its result is taken.
        self.segments: frozenset[str] = frozenset()

    def start(self, segments: Collection[str], merge: Callable[[Path], R], is_daemon: bool = False) -> None:
        """Calls `merge` with the scratch folder, unless the last merge has not been taken yet."""
        if self._thread is None:
            self._scratch.mkdir(parents=True)
            self.segments = frozenset(segments)
            self._thread = threading.Thread(target=self._run, args=(merge, self._scratch), daemon=is_daemon)
            self._thread.start()

    @contextmanager
    def taken(self, wait: bool = False) -> Iterator[R | None]:
        """The result of a merge that has succeeded. Its files go with the block, if an erasure has not removed them."""
        if self._thread is None or (self._thread.is_alive() and not wait):
            yield None
            return
        self._thread.join()
        try:
            yield self._result
        finally:
            shutil.rmtree(self._scratch, ignore_errors=True)
            self._thread, self._result, self.segments = None, None, frozenset()
            self._scratch = self._folder.indexes / partial_name()

    def abandon(self) -> None:
        """Removes the scratch folder, so that a merge that is still running fails."""
        shutil.rmtree(self._scratch, ignore_errors=True)
        if self._thread and not self._thread.daemon:
            self._thread.join()

    def _run(self, merge: Callable[[Path], R], scratch: Path) -> None:
        # Another writer may have removed a member. The merge then comes due again.
        with suppress(OSError, ValueError, TweetlakeError):
            result = merge(scratch)
            # What a withdrawal has erased meanwhile must not wait here for the follower's next commit.
            if self.segments <= read_head(self._folder).manifest.segments.keys():
                self._result = result
                return
        shutil.rmtree(scratch, ignore_errors=True)
