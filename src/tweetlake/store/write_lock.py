"""The write lock, which admits one writer at a time: a file lock, and in an object store a lease too."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from tweetlake.store.stores import Store


@contextmanager
def write_lock(store: Store, root: Path, on_wait: Callable[[], None] = lambda: None) -> Iterator[None]:
    """Holds the write lock of a lake or a backup.

    If the holder dies, the system frees its file lock, and its lease runs out.
    """
    from filelock import FileLock, Timeout

    root.mkdir(parents=True, exist_ok=True)
    lock = FileLock(root / "write.lock")
    # A waiting writer holds the queue lock, so one that has just released the write lock cannot jump ahead of it.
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
    """Fails if another machine has taken over the write lock, as after a long stall.

    Call it before anything that cannot be undone.
    """
    if store.is_remote:
        from tweetlake.store.lease import HELD

        HELD[store.location(root)].renew()
