"""Sources in an object store."""

import io
from contextlib import AbstractContextManager

from tweetlake.errors import SourceError
from tweetlake.formats.json.personal_archive import without_private_files
from tweetlake.runtime import object_stores as stores
from tweetlake.sources.files import Source

_BUFFER_BYTES = 16 << 20


class ObjectSource(Source):
    def open(self) -> AbstractContextManager[io.BufferedIOBase]:
        return _Buffered(stores.ObjectFile(self.name, self.size), _BUFFER_BYTES)

    def _sibling(self, name: str) -> bytes | None:
        try:
            return stores.read(f"{self.name.rpartition('/')[0]}/{name}")[0]
        except FileNotFoundError:
            return None


class _Buffered(io.BufferedReader):
    def read1(self, size: int = -1, /) -> bytes:
        # With an empty buffer, `read1` would ask the store for only that much.
        return self.read(size)


def find_objects(url: str) -> list[Source]:
    """Lists the object at a URL, or all under that prefix by name, without hidden ones and those of a lake."""
    stores.check_url(url := url.rstrip("/"))
    if url.count("/") > 2 and (size := stores.size_of(url)):
        return [ObjectSource(url, None, size)]
    sizes = {name: size for name, size in stores.objects_under(url).items() if size and "/." not in name[len(url) :]}
    lakes = tuple(name.rpartition("/")[0] + "/" for name in sizes if name.endswith("/tweetlake.txt"))
    if not (names := without_private_files(sorted(name for name in sizes if not name.startswith(lakes)))):
        raise SourceError(f"There is no object at or under {url}. Check its spelling; nothing was loaded.")
    return [ObjectSource(name, None, sizes[name]) for name in names]
