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


def repeat(work: Callable[[], None], lake: Folder, shards: Path) -> None:
    def run() -> None:
        seen, last_run, failures = None, 0.0, 0
        while True:
            try:
                state = [path.stat().st_mtime_ns for path in (lake.log, shards) if path.exists()]
                if state != seen or time.monotonic() - last_run > _AT_LEAST_EVERY_SECONDS:
                    seen, last_run = state, time.monotonic()
                    work()
                    failures = 0
            except Exception as error:
                # One failure may only mean that a writer has just removed a file. Until it works, older answers stay.
                if (failures := failures + 1) == 3:
                    print(f"Warning: /q2 and /q3 cannot be brought up to date: {error}", file=sys.stderr, flush=True)
            time.sleep(_POLL_SECONDS)

    threading.Thread(target=run, daemon=True).start()
