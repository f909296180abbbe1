"""The write lock of an object store: a lease, held in a small object that only conditional writes change."""

import os
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from tweetlake.errors import LakeError, NetworkError
from tweetlake.runtime import object_stores as stores

# A lease that nobody renews for this long is taken over. The waiter times it, so no two clocks are compared.
LEASE_SECONDS = 30.0
_FREE = b"free"


class Lease:
    def __init__(self, root: str, on_wait: Callable[[], None]) -> None:
        self._root, self._url, self._lock = root, f"{root}/write.lock", threading.Lock()
        self._name, self._renewals = os.urandom(8).hex(), 0
        seen, since = None, 0.0
        while True:
            tag: str | None
            try:
                content, tag = stores.read(self._url)
            except FileNotFoundError:
                content, tag = _FREE, None
            if tag != seen:
                seen, since = tag, time.monotonic()
            if content == _FREE or self._is_held_here(content) or time.monotonic() - since > LEASE_SECONDS:
                with suppress(stores.ChangedError):
                    self._tag = stores.write_if(self._url, self._next_content(), tag)
                    return
            on_wait()
            time.sleep(0.2)

    def renew(self, content: bytes | None = None) -> None:
        with self._lock:
            try:
                self._tag = stores.write_if(self._url, content or self._next_content(), self._tag)
            except stores.ChangedError:
                # An earlier renewal may have arrived although its reply did not.
                held, self._tag = stores.read(self._url)
                if not self._is_held_here(held):
                    self._tag = "lost"
                    raise LakeError(
                        f"Another writer has taken over {self._root}, since this one stalled. Run the command again."
                    ) from None

    def _is_held_here(self, content: bytes) -> bool:
        return content.startswith(self._name.encode())

    def _next_content(self) -> bytes:
        # A tag is a hash of the content, so each renewal must differ.
        self._renewals += 1
        return f"{self._name} {self._renewals}".encode()


HELD: dict[str, Lease] = {}


@contextmanager
def leased(root: str, on_wait: Callable[[], None]) -> Iterator[None]:
    lease, done = Lease(root, on_wait), threading.Event()

    def renew_regularly() -> None:
        while not done.wait(LEASE_SECONDS / 6):
            with suppress(LakeError, NetworkError):
                lease.renew()

    HELD[root] = lease
    (renewer := threading.Thread(target=renew_regularly, daemon=True)).start()
    try:
        yield
    finally:
        done.set()
        renewer.join()
        del HELD[root]
        with suppress(LakeError, NetworkError):
            lease.renew(_FREE)
