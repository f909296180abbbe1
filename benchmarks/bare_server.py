"""granian with an application that does nothing, set up as `tweetlake serve` sets it up."""

import os
import sys

from granian import Granian

HEADERS = [("content-type", "text/plain; charset=utf-8")]


def app(scope, reply):
    reply.write_bytes(200, HEADERS, b"ok\n")


if __name__ == "__main__":
    options = {"py_runtime": "threading", "blocking_threads": 64, "websockets": False, "log_enabled": False}
    Granian("benchmarks.bare_server:app", port=int(sys.argv[1]), workers=os.cpu_count(), **options).serve()
