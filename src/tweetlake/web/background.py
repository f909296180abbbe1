"""Work for /q2 and /q3, which starts when they are first wanted and is done again whenever the lake changes."""

import sys
import threading
import time
from collections.abc import Callable
from multiprocessing import Pipe
from pathlib import Path

from tweetlake.store.folder import Folder

_POLL_SECONDS = 0.1
# Some file systems give a folder's time in whole seconds, so a change can go unseen.
_AT_LEAST_EVERY_SECONDS = 2.0


class Demand:
    """A flag that any process of the server can raise for all. It is a pipe that nobody empties."""

    def __init__(self) -> None:
        self._reader, self._writer = Pipe(duplex=False)

    def announce(self) -> None:
        if not self._reader.poll():
            self._writer.send_bytes(b"")

    def wait(self) -> None:
        self._reader.poll(None)


def repeat(work: Callable[[], None], lake: Folder, shards: Path, demand: Demand) -> None:
    def run() -> None:
        demand.wait()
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
