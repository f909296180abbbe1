"""The server as `Lake.serve` starts it."""

import sys
from functools import partial
from typing import Any

from tweetlake.api.lake import Lake
from tweetlake.runtime.programs import answer_call
from tweetlake.runtime.startup import tune_process
from tweetlake.web.server import run_server


def _serve(location: str, **options: Any) -> None:
    run_server(Lake(location), say=partial(print, file=sys.stderr, flush=True), **options)


if __name__ == "__main__":
    tune_process()
    answer_call(_serve)
