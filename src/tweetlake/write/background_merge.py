"""A large merge of index files that runs while a follower commits, instead of holding a commit up."""

import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from tweetlake.errors import TweetlakeError
from tweetlake.store.manifest import IndexGroup


class BackgroundMerge:
    """Runs one merge at a time, in a thread.

    It holds no lock, so its result is used only if the merged groups are still as they were.
    """

    def __init__(self) -> None:
        self._thread: threading.Thread | None = None
        self._job: tuple[list[IndexGroup], Path] | None = None

    def start(self, members: list[IndexGroup], target: Path, merge: Callable[[], None]) -> None:
        def run() -> None:
            # Another writer may have removed a member. The merge then comes due again.
            with suppress(OSError, ValueError, TweetlakeError):
                merge()

        if self._job is None:
            self._job, self._thread = (members, target), threading.Thread(target=run, daemon=True)
            self._thread.start()

    def take_result(self) -> tuple[list[IndexGroup], Path] | None:
        if self._thread and self._thread.is_alive():
            return None
        job, self._job = self._job, None
        return job if job and job[1].exists() else None
