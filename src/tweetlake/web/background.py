"""Work that is done again whenever the lake changes."""

import sys
import threading
import time
from collections.abc import Callable
from pathlib import Path

from tweetlake.store.folder import Folder

_POLL_SECONDS = 0.1
# Some file systems give a folder's time in whole seconds, so a change can go unseen.
_AT_LEAST_EVERY_SECONDS = 2.0


def repeat(work: Callable[[], None], lake: Path, parts: Path) -> None:
    def run() -> None:
        seen, last_run, complaint = None, 0.0, ""
        while True:
            try:
                state = [path.stat().st_mtime_ns for path in (Folder(lake).log, parts) if path.exists()]
                if state != seen or time.monotonic() - last_run > _AT_LEAST_EVERY_SECONDS:
                    seen, last_run = state, time.monotonic()
                    work()
                    complaint = ""
            except Exception as error:
                # The cause, such as a full disk, may pass. Answers come from the last state that was whole.
                if complaint != (complaint := f"Warning: /q2 and /q3 cannot be brought up to date: {error}"):
                    print(complaint, file=sys.stderr, flush=True)
            time.sleep(_POLL_SECONDS)

    threading.Thread(target=run, daemon=True).start()
