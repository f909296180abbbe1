"""Progress bars, on a terminal only."""

import functools
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tweetlake.ingest.load import LoadStatus


@contextmanager
def counting_bar(description: str) -> Iterator[Callable[[int, int], None] | None]:
    """On a terminal, gives what takes the number done and the number in all."""
    with _bar(description, shows_counts=True) as update:
        yield update and (lambda done, total: update(completed=done, total=total))


@contextmanager
def progress_bar() -> "Iterator[Callable[[LoadStatus], None] | None]":
    def show(status: "LoadStatus") -> None:
        assert update
        description = "Waiting for another writer" if status.waiting else f"Loading: {status.records:,} records"
        update(description=description, completed=status.bytes_read, total=status.bytes_in_all)

    with _bar("Loading", shows_counts=False) as update:
        yield update and show


@contextmanager
def _bar(description: str, shows_counts: bool) -> Iterator[Callable[..., None] | None]:
    if not sys.stderr.isatty():
        yield None
        return
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    columns = *Progress.get_default_columns(), *[MofNCompleteColumn()] * shows_counts
    with Progress(
        *columns, console=Console(stderr=True), transient=True, redirect_stdout=False, refresh_per_second=4
    ) as bar:
        yield functools.partial(bar.update, bar.add_task(description, total=None))
