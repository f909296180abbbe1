"""The program behind a `ProcessWorker`. It ends when its driver does."""

import os
import pickle
import sys
import threading
import traceback
from queue import SimpleQueue
from typing import Any

from tweetlake.runtime.startup import tune_process


def _read_requests(requests: SimpleQueue[Any]) -> None:
    """Keeps the pipe empty, so that the driver never waits for a busy worker, and notices when the driver is gone."""
    try:
        while True:
            requests.put(pickle.load(sys.stdin.buffer))
    except (EOFError, pickle.UnpicklingError):
        pass
    except Exception:
        traceback.print_exc()
    os._exit(1)


def serve(spool: int) -> None:
    tune_process()
    # Whatever a library prints must not end up among the replies.
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    target = pickle.load(sys.stdin.buffer)()
    requests: SimpleQueue[Any] = SimpleQueue()
    threading.Thread(target=_read_requests, args=(requests,), daemon=True).start()
    while True:
        method, arguments, spans = requests.get()
        if spans is not None:
            arguments = (*arguments, (os.pread(spool, size, offset) for offset, size in spans))
        reply: tuple[object, Exception | None]
        try:
            reply = getattr(target, method)(*arguments), None
        except Exception as error:
            error.add_note(traceback.format_exc())
            reply = None, error
        try:
            replies.write(pickle.dumps(reply, pickle.HIGHEST_PROTOCOL))
            replies.flush()
        except BrokenPipeError:
            os._exit(1)


if __name__ == "__main__":
    serve(int(sys.argv[1]))
