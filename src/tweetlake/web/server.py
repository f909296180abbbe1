"""Starting the server: its workers, and the preparing of shards for them."""

import os
import socket
import sys
import threading
import time
import webbrowser
from collections.abc import Callable
from contextlib import ExitStack, suppress
from functools import partial
from multiprocessing import parent_process
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from granian import Granian
from granian.constants import Interfaces, PyRuntimes
from granian.log import LogLevels

from tweetlake.api.lake import Lake
from tweetlake.errors import TweetlakeError, UsageError
from tweetlake.index.catalog import is_writable
from tweetlake.runtime.startup import tune_process
from tweetlake.runtime.workers import available_cores
from tweetlake.store.folder import Folder
from tweetlake.web import plain, pool
from tweetlake.web.access import is_loopback
from tweetlake.web.background import Demand, repeat
from tweetlake.web.settings import Settings

# Those that heavy requests can never take.
_SPARE_THREADS = 16


def run_server(
    lake: Lake,
    host: str,
    port: int,
    token: str | None,
    workers: int | None,
    say: Callable[[str], None],
    browser: bool | None,
    team: str | None,
    **settings: Any,
) -> None:
    """`browser` says whether to open the page. With None, it is opened from a terminal on a desktop."""
    token = token or os.environ.get("TWEETLAKE_TOKEN")
    has_desktop = sys.platform == "darwin" or bool(os.environ.keys() & {"DISPLAY", "WAYLAND_DISPLAY"})
    opens_page = sys.stderr.isatty() and has_desktop if browser is None else browser
    if not token and not is_loopback(host):
        raise UsageError(f"Others could reach {host}, so it needs a token. Set TWEETLAKE_TOKEN to a long secret.")
    posts, folder = len(lake.select()), Folder.named(lake.location)
    address, port = _free_address(host, port)
    with ExitStack() as stack:
        shards = (
            folder.shards
            if is_writable(folder)
            else Path(stack.enter_context(TemporaryDirectory(ignore_cleanup_errors=True)))
        )
        server = Granian(
            "tweetlake",
            address=address,
            port=port,
            interface=Interfaces.RSGI,
            workers=workers or available_cores(),
            py_runtime=PyRuntimes.threading,
            blocking_threads=pool.THREADS + plain.THREADS + _SPARE_THREADS,
            websockets=False,
            respawn_failed_workers=True,
            workers_kill_timeout=3,
            log_level=LogLevels.error,
        )
        demand = Demand()
        if team is not None:
            demand.announce()
        for step in ("prepare_new_segments", "merge_shards"):
            repeat(partial(_update_shards, step, folder, shards), folder, shards, demand)
        url = f"http://{f'[{address}]' if ':' in address else address}:{port}/"
        say(f"Serving {posts:,} posts at {url} until Ctrl-C.")
        if opens_page:
            threading.Thread(target=_open_page, args=(address, port, url), daemon=True).start()
        told = Settings(folder, shards, demand, "tweetlake" if team is None else team, token, **settings)
        server.serve(target_loader=partial(_worker, told), wrap_loader=False)


def _open_page(address: str, port: int, url: str) -> None:
    while True:
        with suppress(ConnectionError), socket.create_connection((address, port)):
            break
        time.sleep(0.1)
    webbrowser.open(url)


def _update_shards(step: str, folder: Folder, shards: Path) -> None:
    from tweetlake.ranking import service

    getattr(service, step)(folder, shards)


def _free_address(host: str, port: int) -> tuple[str, int]:
    """Workers share their port, and would share it with another server too, which would get half the requests."""
    try:
        family, _, _, _, address = min(socket.getaddrinfo(host, port, type=socket.SOCK_STREAM))
        with socket.create_server(address, family=family) as probe:
            return probe.getsockname()[0], probe.getsockname()[1]
    except OSError as error:
        raise TweetlakeError(
            f"Port {port} of {host} cannot be used: {error.strerror}. Choose another with --port."
        ) from None


def _worker(settings: Settings) -> Any:
    from tweetlake.web.app import App

    def end_with_parent() -> None:
        if parent := parent_process():
            parent.join()
            os._exit(1)

    tune_process()
    threading.Thread(target=end_with_parent, daemon=True).start()
    return App(settings)
