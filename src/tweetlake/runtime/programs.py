"""Running a module of tweetlake as a program of its own, with arguments and errors as in a call."""

import os
import pickle
import subprocess
import sys
from collections.abc import Callable
from typing import Any

from tweetlake.errors import TweetlakeError

_FAILED = 3


def run_module(module: str, *arguments: Any, **options: Any) -> None:
    """The module calls `answer_call`. Arguments go through a pipe, since a command line would show a secret."""
    command = [sys.executable, "-P", "-m", module]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        try:
            error, _ = process.communicate(pickle.dumps((arguments, options)))
        finally:
            # A notebook interrupts only its own process.
            process.terminate()
    if process.returncode == _FAILED:
        raise pickle.loads(error)
    if process.returncode:
        raise TweetlakeError(f"{module} stopped with status {process.returncode}. Standard error says why.")


def answer_call(function: Callable[..., None]) -> None:
    arguments, options = pickle.load(sys.stdin.buffer)
    with os.fdopen(os.dup(1), "wb") as reply:
        # Whatever a library prints must not end up in the reply.
        os.dup2(2, 1)
        try:
            function(*arguments, **options)
        except TweetlakeError as error:
            pickle.dump(error, reply)
            sys.exit(_FAILED)
