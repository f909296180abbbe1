"""A lake's files, on this machine or in an object store.

A lake in a store has a folder in the cache, whose path spells its address. Files are written there and then published,
so all other code deals in paths, and a worker needs nothing more to find a file.
"""

import hashlib
import io
import os
import shutil
import time
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO, cast

from tweetlake.errors import UsageError
from tweetlake.runtime import object_stores as stores
from tweetlake.store.folder import completing, flush

_STORES = "tweetlake-stores"
_BUFFER_BYTES = 8 << 20
_DEFAULT_CACHE_GIB = 20


def path_named(name: str | os.PathLike[str]) -> Path:
    if "://" not in (name := os.fspath(name)):
        return Path(name).expanduser().absolute()
    if not stores.is_url(name):
        raise UsageError("Name a folder, or an address that starts with s3://, gs:// or az://.")
    stores.check_url(name)
    # Two servers may have buckets of one name.
    server = hashlib.sha256(stores.endpoint().encode()).hexdigest()[:8]
    (cache := _cache()).mkdir(0o700, parents=True, exist_ok=True)
    return cache / server / name.replace("://", "/", 1)


def url_of(path: Path | str) -> str | None:
    _, found, rest = os.fspath(path).partition(f"/{_STORES}/")
    return rest.partition("/")[2].replace("/", "://", 1) if found else None


def shown(path: Path) -> str:
    return url_of(path) or str(path)


def size_of(path: Path) -> int | None:
    """None if there is no such file."""
    if url := url_of(path):
        return stores.size_of(url)
    try:
        return path.stat().st_size
    except (FileNotFoundError, NotADirectoryError):
        return None


def exists(path: Path | str) -> bool:
    return stores.size_of(url) is not None if (url := url_of(path)) else os.access(path, os.F_OK)


def read_bytes(path: Path) -> bytes:
    return stores.read(url)[0] if (url := url_of(path)) else path.read_bytes()


def names_in(directory: Path) -> list[str]:
    if url := url_of(directory):
        return stores.names_in(url)
    return os.listdir(directory) if directory.is_dir() else []  # noqa: PTH208


def holds_anything(directory: Path) -> bool:
    return directory.is_file() or any(name[0] != "." and name != "lost+found" for name in names_in(directory))


def open_input(path: Path) -> BinaryIO:
    url = url_of(path)
    return io.BufferedReader(stores.ObjectFile(url), _BUFFER_BYTES) if url and not path.exists() else path.open("rb")


def parquet_input(path: Path) -> Path | stores.ObjectFile:
    """Parquet asks for just the ranges that it needs."""
    url = url_of(path)
    return stores.ObjectFile(url) if url and not path.exists() else path


def sha256_of(path: Path) -> str:
    with open_input(path) as file:
        return hashlib.file_digest(cast(io.BufferedReader, file), "sha256").hexdigest()


def publish(path: Path, keep_cached: bool = False) -> None:
    """Makes a file that was written here, or a folder's list of names, outlast this machine's next power cut."""
    if not (url := url_of(path)):
        flush(path)
    elif path.is_file():
        stores.upload(path, url)
        if not keep_cached:
            path.unlink()


def write_bytes(path: Path, content: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with completing(path) as partial:
        partial.write_bytes(content)
        flush(partial)
    publish(path if url_of(path) else path.parent)


def remove(path: Path) -> None:
    path.unlink(missing_ok=True)
    if url := url_of(path):
        stores.remove(url)


def download(path: Path, target: Path) -> Path:
    target.parent.mkdir(parents=True, exist_ok=True)
    with open_input(path) as source, completing(target) as partial, partial.open("wb") as file:
        shutil.copyfileobj(source, file, _BUFFER_BYTES)
    return target


def cache_index(path: Path) -> None:
    """Brings an index file from the store, if it is there. Its time then says when it was last used."""
    if url_of(path):
        os.utime(path if path.exists() else download(path, path), (time.time(), path.stat().st_mtime))


def trim_cache() -> None:
    """Removes the index files that were used longest ago. One that a process has mapped lasts until it lets go."""
    try:
        room = float(os.environ.get("TWEETLAKE_CACHE_GIB", _DEFAULT_CACHE_GIB)) * 2**30
    except ValueError:
        raise UsageError("TWEETLAKE_CACHE_GIB is a number of GiB.") from None
    with suppress(FileNotFoundError):
        found = [(path.stat(), path) for path in _cache().rglob("indexes/[!.]*.index")]
        for about, path in sorted(found, key=lambda pair: -pair[0].st_atime):
            # A writer on this machine is still using its newest files.
            if (room := room - about.st_size) < 0 and not any(path.parent.parent.glob("writing")):
                path.unlink()


def _cache() -> Path:
    return (
        Path(os.environ.get("TWEETLAKE_CACHE") or os.environ.get("XDG_CACHE_HOME") or "~/.cache")
        .expanduser()
        .absolute()
        / _STORES
    )
