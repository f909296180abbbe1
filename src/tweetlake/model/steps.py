"""The command that is running, so that the commits it makes share a step number and a row of the history."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any


class Step:
    def __init__(self, command: str, options: Callable[[], Mapping[str, Any]] = dict) -> None:
        """`options` gives those to record. Most commands write nothing, so it is called only by a commit."""
        self.command, self.options = command, options
        # That of its latest commit. If another step commits meanwhile, this one goes on under a new number.
        self.number: int | None = None
        # Set while the lake lists the step as running: commits that it has finished.
        self.finish: Callable[[], None] | None = None


_RUNNING: ContextVar[Step | None] = ContextVar("step", default=None)


def current_step() -> Step:
    """A thread that commits for a command must run in a copy of its context."""
    return _RUNNING.get() or Step("change")


@contextmanager
def taking(step: Step) -> Iterator[None]:
    token = _RUNNING.set(step)
    try:
        yield
        if step.finish:
            step.finish()
    finally:
        _RUNNING.reset(token)
