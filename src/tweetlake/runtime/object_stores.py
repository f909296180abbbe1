"""Objects by URL, through obstore. Credentials come from the environment, and are never stored."""

import io
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta
from functools import cache
from pathlib import Path
from typing import Any

from tweetlake.errors import NetworkError, UsageError, require

SCHEMES = ("s3", "gs", "az")
_RETRIES, _RETRY_SECONDS = 5, 30


class ChangedError(Exception):
    """A conditional write found the object other than expected."""


def is_url(name: str) -> bool:
    return name.partition("://")[0] in SCHEMES and "://" in name


def check_url(url: str) -> None:
    bucket, *steps = url.partition("://")[2].rstrip("/").split("/")
    # The address is not repeated, since it may hold a secret.
    if not bucket or "@" in bucket or "?" in url or {"", ".", ".."} & {bucket, *steps}:
        raise UsageError(
            "An address is a bucket and a prefix, as in s3://bucket/prefix. Credentials go in the environment."
        )
    require("s3", "obstore")


def endpoint() -> str:
    return os.environ.get("AWS_ENDPOINT_URL") or os.environ.get("AWS_ENDPOINT") or ""


def delta_options() -> dict[str, str]:
    """The settings of `_store`, for deltalake's client."""
    return {
        "max_retries": str(_RETRIES),
        "retry_timeout": f"{_RETRY_SECONDS}s",
        "allow_http": str(endpoint().startswith("http:")).lower(),
    }


def size_of(url: str) -> int | None:
    try:
        with _asking(url) as (store, key):
            return int(store.head(key)["size"])
    except FileNotFoundError:
        return None


def read(url: str) -> tuple[bytes, str]:
    """An object's bytes, and the tag that a conditional write needs."""
    with _asking(url) as (store, key):
        reply = store.get(key)
        tag = reply.meta["e_tag"]
        return bytes(reply.bytes()), tag


def upload(path: Path, url: str) -> None:
    with _asking(url) as (store, key):
        store.put(key, path, chunk_size=32 << 20, max_concurrency=2)


def write_if(url: str, content: bytes, tag: str | None) -> str:
    """Writes only over the object with this tag, or with None only where there is none. Returns the new tag."""
    with _asking(url) as (store, key):
        return str(store.put(key, content, mode="create" if tag is None else {"e_tag": tag})["e_tag"])


def remove(url: str) -> None:
    with _asking(url) as (store, key), suppress(FileNotFoundError):
        store.delete(key)


def names_in(url: str) -> list[str]:
    """The names of the objects and prefixes right under a prefix."""
    with _asking(url) as (store, key):
        found = store.list_with_delimiter(key or None)
    return [
        path.rpartition("/")[2]
        for path in [*found["common_prefixes"], *(entry["path"] for entry in found["objects"])]
        if path != key
    ]


def objects_under(url: str) -> dict[str, int]:
    """The URL and size of each object under a prefix, at any depth."""
    with _asking(url) as (store, key):
        root = url.removesuffix(key).rstrip("/")
        return {f"{root}/{entry['path']}": entry["size"] for entry in store.list(key or None).collect()}


class ObjectFile(io.RawIOBase):
    """Reads an object by ranges."""

    def __init__(self, url: str, size: int | None = None) -> None:
        if (size := size_of(url) if size is None else size) is None:
            raise FileNotFoundError(2, "No such object", url)
        self._url, self._size, self._position = url, size, 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = 0) -> int:
        self._position = (0, self._position, self._size)[whence] + offset
        return self._position

    def readinto(self, buffer: Any) -> int:
        if (length := min(len(buffer), self._size - self._position)) <= 0:
            return 0
        with _asking(self._url) as (store, key):
            data = memoryview(store.get_range(key, start=self._position, length=length))
        memoryview(buffer).cast("B")[: len(data)] = data
        self._position += len(data)
        return len(data)


@contextmanager
def _asking(url: str) -> Iterator[tuple[Any, str]]:
    from obstore import exceptions

    scheme, _, rest = url.partition("://")
    bucket, _, key = rest.partition("/")
    try:
        yield _store(f"{scheme}://{bucket}", endpoint(), os.environ.get("AWS_ACCESS_KEY_ID")), key
    except (exceptions.AlreadyExistsError, exceptions.PreconditionError) as error:
        raise ChangedError from error
    except exceptions.BaseError as error:
        # Not an OSError, which callers take for a damaged file.
        cause = " ".join(str(error).partition("Debug source")[0].split())[:300]
        raise NetworkError(
            f"{scheme}://{bucket} cannot be used ({cause}). What was committed is safe. "
            "Check the address and the credentials, and run the command again."
        ) from error


@cache
def _store(root: str, address: str, account: str | None) -> Any:
    from obstore.store import from_url

    retries: Any = {"max_retries": _RETRIES, "retry_timeout": timedelta(seconds=_RETRY_SECONDS)}
    return from_url(
        root, client_options={"allow_http": address.startswith("http:"), "timeout": "120s"}, retry_config=retries
    )
