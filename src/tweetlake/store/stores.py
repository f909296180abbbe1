"""Where the files of a lake or a backup are: on this machine's disk, or in an object store.

All other code deals in local paths. An object store has a folder in the cache, where files are written and from where
they are then published. Stores are plain values, so they can be sent to workers and Spark executors.
"""

import hashlib
import io
import os
import shutil
import time
from abc import ABC, abstractmethod
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO, ClassVar, cast

from tweetlake.errors import UsageError
from tweetlake.runtime import object_stores
from tweetlake.store.files import completing, flush

_BUFFER_BYTES = 8 << 20
_DEFAULT_CACHE_GIB = 20


class Store(ABC):
    is_remote: ClassVar[bool]

    # Caches have stores in their keys, and a worker gets a new copy with each call.
    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and vars(other) == vars(self)

    def __hash__(self) -> int:
        return hash(tuple(vars(self).values()))

    @abstractmethod
    def location(self, path: Path | str) -> str:
        """The path or address by which users and other tools know a file."""

    @abstractmethod
    def size_of(self, path: Path) -> int | None:
        """The file's size in bytes, or None if there is no such file."""

    @abstractmethod
    def exists(self, path: Path | str) -> bool: ...

    @abstractmethod
    def read_bytes(self, path: Path) -> bytes: ...

    @abstractmethod
    def names_in(self, directory: Path) -> list[str]: ...

    @abstractmethod
    def open_input(self, path: Path) -> BinaryIO: ...

    @abstractmethod
    def parquet_input(self, path: Path) -> Path | object_stores.ObjectFile:
        """The file for a Parquet reader. It has no buffer, since Parquet asks for just the ranges that it needs."""

    @abstractmethod
    def publish(self, path: Path, keep_cached: bool = False) -> None:
        """Makes a file that was written here, or a folder's list of names, outlast this machine's next power cut."""

    @abstractmethod
    def remove(self, path: Path) -> None: ...

    @abstractmethod
    def cache_index(self, path: Path) -> None:
        """Brings an index file to this machine, so that it can be mapped."""

    @abstractmethod
    def trim_cache(self) -> None:
        """Removes the cached index files that were used longest ago, until the rest fit the cache."""

    def holds_anything(self, directory: Path) -> bool:
        return directory.is_file() or any(name[0] != "." and name != "lost+found" for name in self.names_in(directory))

    def sha256_of(self, path: Path) -> str:
        with self.open_input(path) as file:
            return hashlib.file_digest(cast(io.BufferedReader, file), "sha256").hexdigest()

    def write_bytes(self, path: Path, content: bytes) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        with completing(path) as partial:
            partial.write_bytes(content)
            flush(partial)
        # On a disk, only the file's new name is still to be flushed.
        self.publish(path if self.is_remote else path.parent)

    def download(self, path: Path, target: Path) -> Path:
        target.parent.mkdir(parents=True, exist_ok=True)
        with self.open_input(path) as source, completing(target) as partial, partial.open("wb") as file:
            shutil.copyfileobj(source, file, _BUFFER_BYTES)
        return target


class LocalStore(Store):
    is_remote = False

    def location(self, path: Path | str) -> str:
        return str(path)

    def size_of(self, path: Path) -> int | None:
        try:
            return path.stat().st_size
        except (FileNotFoundError, NotADirectoryError):
            return None

    def exists(self, path: Path | str) -> bool:
        return os.access(path, os.F_OK)

    def read_bytes(self, path: Path) -> bytes:
        return path.read_bytes()

    def names_in(self, directory: Path) -> list[str]:
        return os.listdir(directory) if directory.is_dir() else []  # noqa: PTH208

    def open_input(self, path: Path) -> BinaryIO:
        return path.open("rb")

    def parquet_input(self, path: Path) -> Path:
        return path

    def publish(self, path: Path, keep_cached: bool = False) -> None:
        flush(path)

    def remove(self, path: Path) -> None:
        path.unlink(missing_ok=True)

    def cache_index(self, path: Path) -> None:
        pass

    def trim_cache(self) -> None:
        pass


class ObjectStore(Store):
    """The objects under `url`. A path under `root` stands for the object with the same relative name."""

    is_remote = True

    def __init__(self, url: str, root: Path, cache: Path) -> None:
        # `cache` holds the roots of all object stores, which share one limit on size.
        self.url, self.root, self.cache = url, root, cache

    def location(self, path: Path | str) -> str:
        return "/".join([self.url, *Path(path).relative_to(self.root).parts])

    def size_of(self, path: Path) -> int | None:
        return object_stores.size_of(self.location(path))

    def exists(self, path: Path | str) -> bool:
        return self.size_of(Path(path)) is not None

    def read_bytes(self, path: Path) -> bytes:
        return object_stores.read(self.location(path))[0]

    def names_in(self, directory: Path) -> list[str]:
        return object_stores.names_in(self.location(directory))

    def open_input(self, path: Path) -> BinaryIO:
        if path.exists():
            return path.open("rb")
        return io.BufferedReader(object_stores.ObjectFile(self.location(path)), _BUFFER_BYTES)

    def parquet_input(self, path: Path) -> Path | object_stores.ObjectFile:
        return path if path.exists() else object_stores.ObjectFile(self.location(path))

    def publish(self, path: Path, keep_cached: bool = False) -> None:
        if path.is_file():
            object_stores.upload(path, self.location(path))
            if not keep_cached:
                path.unlink()

    def remove(self, path: Path) -> None:
        path.unlink(missing_ok=True)
        object_stores.remove(self.location(path))

    def cache_index(self, path: Path) -> None:
        if not path.exists():
            self.download(path, path)
        # The access time tells `trim_cache` when the file was last used.
        os.utime(path, (time.time(), path.stat().st_mtime))

    def trim_cache(self) -> None:
        try:
            room = float(os.environ.get("TWEETLAKE_CACHE_GIB", _DEFAULT_CACHE_GIB)) * 2**30
        except ValueError:
            raise UsageError("TWEETLAKE_CACHE_GIB is a number of GiB.") from None
        with suppress(FileNotFoundError):
            found = [(path.stat(), path) for path in self.cache.rglob("indexes/[!.]*.index")]
            for about, path in sorted(found, key=lambda pair: -pair[0].st_atime):
                room -= about.st_size
                # A writer on this machine is still using its newest files. A reader's map outlasts the file's name.
                if room < 0 and not (path.parent.parent / "writing").exists():
                    path.unlink()


LOCAL = LocalStore()


def locate(name: str | os.PathLike[str]) -> tuple[Path, Store]:
    """The local folder and the store for a path, or for an address such as `s3://bucket/prefix`."""
    if "://" not in (name := os.fspath(name)):
        return Path(name).expanduser().absolute(), LOCAL
    if not object_stores.is_url(name):
        raise UsageError("Name a folder, or an address that starts with s3://, gs:// or az://.")
    object_stores.check_url(name)
    caches = os.environ.get("TWEETLAKE_CACHE") or os.environ.get("XDG_CACHE_HOME") or "~/.cache"
    cache = Path(caches).expanduser().absolute() / "tweetlake-stores"
    cache.mkdir(0o700, parents=True, exist_ok=True)
    # Two servers may have buckets of one name.
    server = hashlib.sha256(object_stores.endpoint().encode()).hexdigest()[:8]
    root = cache / server / name.replace("://", "/", 1)
    return root, ObjectStore(name.rstrip("/"), root, cache)
