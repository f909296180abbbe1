"""Where compiled code is kept. Loading it runs it, so no other user may be able to change it."""

import os
import stat
import tempfile
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path


def cache_folder() -> Path | None:
    """A writable folder that is this user's alone, in the first place that allows one."""
    for place in _places():
        with suppress(OSError):
            folder = Path(os.path.realpath(place), f"tweetlake-kernels-{os.geteuid()}")
            # From the top down, so that nothing is made in a place that is then refused.
            if all(map(_made_and_guarded, reversed(folder.parents))) and _made_and_private(folder):
                tempfile.TemporaryFile(dir=folder).close()
                return folder
    return None


def is_cached(module: Path) -> bool:
    """Whether kernels of this source file seem to have been compiled. It does not import numba."""
    folder = cache_folder()
    indexes = folder.glob(f"{module.parent.name}_*/{module.stem}.*.nbi") if folder else ()
    return any(index.stat().st_mtime > module.stat().st_mtime for index in indexes)


def _places() -> Iterator[str]:
    named = os.environ.get
    if chosen := named("NUMBA_CACHE_DIR"):
        yield chosen
    yield str(Path(__file__).parent / "__pycache__")
    # systemd gives a service CACHE_DIRECTORY.
    yield from filter(os.path.isabs, (named("CACHE_DIRECTORY", "").partition(":")[0], named("XDG_CACHE_HOME", "")))
    with suppress(RuntimeError):
        # A service account's home is often missing on purpose, and is not ours to make.
        if Path.home().is_absolute() and os.access(Path.home(), os.X_OK):
            yield str(Path.home() / ".cache")
    # /var/tmp outlasts a restart, which /tmp may not.
    yield from filter(os.path.isabs, (named("TMPDIR", ""), "/var/tmp", "/tmp"))


def _made_and_guarded(folder: Path) -> bool:
    """Whether others cannot replace what this user puts into the folder."""
    status = _made(folder)
    is_shared = status.st_mode & (stat.S_IWGRP | stat.S_IWOTH) and not status.st_mode & stat.S_ISVTX
    # In a user namespace, the system's own files have another owner than 0.
    return status.st_uid in (os.geteuid(), 0, Path("/").stat().st_uid) and not is_shared


def _made_and_private(folder: Path) -> bool:
    status = _made(folder)
    return status.st_uid == os.geteuid() and not status.st_mode & (stat.S_IRWXG | stat.S_IRWXO)


def _made(folder: Path) -> os.stat_result:
    folder.mkdir(0o700, exist_ok=True)
    if not stat.S_ISDIR((status := folder.lstat()).st_mode):
        raise NotADirectoryError(folder)
    return status
