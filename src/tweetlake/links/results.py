"""Storing what is found about links as it comes, so that a kill costs only seconds."""

import threading
from collections import defaultdict
from collections.abc import Callable
from contextvars import copy_context
from datetime import UTC, datetime
from typing import Any

import pyarrow as pa

from tweetlake.query.snapshot import Snapshot
from tweetlake.store.files import new_name, sha256_of
from tweetlake.store.link_tables import LINK_TABLES, PAGES
from tweetlake.store.manifest import TableFile
from tweetlake.store.tables import SideTable
from tweetlake.write.transaction import open_transaction

_COMMIT_SECONDS = 3.0


class Results:
    """Collects results and commits them on a thread, so that waiting for the write lock holds up no request."""

    def __init__(self, snapshot: Snapshot, sampled: bool, on_done: Callable[[], None]) -> None:
        self._snapshot, self._sampled, self.done = snapshot, sampled, on_done
        self._waiting: dict[str, list[dict[str, Any]]] = defaultdict(list)
        self._lock, self._stop = threading.Lock(), threading.Event()
        self._error: Exception | None = None
        self._thread = threading.Thread(target=copy_context().run, args=(self._run,))
        self._thread.start()

    def add(self, table: SideTable, row: dict[str, Any]) -> None:
        """Queues a row for a table. A page's row brings its WARC record as `record`."""
        if self._error:
            raise self._error
        with self._lock:
            self._waiting[table.name].append(row | {"sampled": self._sampled, "checked_at": datetime.now(UTC)})

    def close(self) -> None:
        self._stop.set()
        self._thread.join()
        if self._error:
            raise self._error

    def _run(self) -> None:
        try:
            while not self._stop.wait(_COMMIT_SECONDS):
                self._commit()
            self._commit()
        except Exception as error:
            self._error = error

    def _commit(self) -> None:
        with self._lock:
            waiting, self._waiting = self._waiting, defaultdict(list)
        if not waiting:
            return
        with open_transaction(self._snapshot.folder, self._snapshot) as transaction:
            if kept := [row for row in waiting[PAGES.name] if "record" in row]:
                path = transaction.folder.warc(name := new_name("pages"))
                path.parent.mkdir(exist_ok=True)
                with path.open("xb") as file:
                    for row in kept:
                        row |= {"warc": name, "warc_offset": file.tell(), "warc_length": file.write(row["record"])}
                transaction.manifest.warcs.append(TableFile(name, len(kept), path.stat().st_size, sha256_of(path)))
            for table in LINK_TABLES:
                table.append(
                    transaction.folder, transaction.manifest, pa.Table.from_pylist(waiting[table.name], table.schema)
                )
            transaction.commit(more=True)
            self._snapshot = transaction.snapshot
