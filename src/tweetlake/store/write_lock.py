"""Writers take turns: by a file lock, and in a store by a lease too."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from tweetlake.store.stores import Store


@contextmanager
def write_lock(store: Store, root: Path, on_wait: Callable[[], None] = lambda: None) -> Iterator[None]:
    """The system frees the lock of one that dies, and in a store its lease runs out."""
    from filelock import FileLock, Timeout

    root.mkdir(parents=True, exist_ok=True)
    lock = FileLock(root / "write.lock")
    # Whoever waits holds this one, so a writer that has just had its turn queues behind.
    with FileLock(root / "queue.lock"):
        try:
            lock.acquire(timeout=0)
        except Timeout:
            on_wait()
            lock.acquire()
    try:
        if store.is_remote:
            from tweetlake.store.lease import leased

            with leased(store.location(root), on_wait):
                (root / "writing").touch()
                yield
        else:
            yield
    finally:
        if store.is_remote:
            (root / "writing").unlink(missing_ok=True)
        lock.release()


def confirm_lock(store: Store, root: Path) -> None:
    """Fails if another machine has taken the turn, as after a long stall.

    Comes before anything that cannot be undone.
    """
    if store.is_remote:
        from tweetlake.store.lease import HELD

        HELD[store.location(root)].renew()
