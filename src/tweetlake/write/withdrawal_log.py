"""The entries of the log of withdrawals, and looking ids and texts up among them."""

import hashlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from xxhash import xxh3_64_intdigest

from tweetlake.index.container import Container, ContainerWriter
from tweetlake.index.row_values import hashes, text_hashes
from tweetlake.index.token_filters import text_starts
from tweetlake.model.post import MADE_UP
from tweetlake.runtime.arrays import NO_TIME, Ints, Mask, is_among, join, to_ints, to_mask, unique
from tweetlake.store.files import completing
from tweetlake.store.folder import Folder
from tweetlake.store.manifest import TableFile
from tweetlake.store.tables import WITHDRAWALS
from tweetlake.text.fold import fold
from tweetlake.text.id_tokens import token_hash, token_hashes
from tweetlake.write.wordings import is_cut

POST, ACCOUNT, COLLECTION = "post", "account", "collection"
# A table's own number for an erased post. It is only listed, since other tables give the same number to other posts.
ROW = "row"
# Kinds of entry that are stored only as hashes. A wording finds the retweets that name no original.
# A signature finds a post that lacks its platform's id, by its text together with its author or its number.
HANDLE, WORDING, SIGNATURE = "handle", "wording", "signature"
# The kinds of id that a post can have, from the weakest. A signature made with the post's id counts as having none.
NO_ID, LOCAL_ID, PLATFORM_ID = range(3)
SIGNED_COLUMNS = ("id", "local_id", "author", "author_id", "created_at", "text")
# A smaller file of the log is hashed as quickly as a stored result is read.
_MANY_ENTRIES = 2000
_SIGNATURE_FIELDS = ("text start", SIGNATURE, "second", "id kind")

# A kind and an id.
Entry = tuple[str, str]


def hashed_handle(handle: str) -> str:
    return f"{token_hash(handle, first=True)}:{_digest(fold(handle))}"


def hashed_wording(handle: str, wording: str) -> str:
    """A hash of an author and one of a text's wordings, by which retweets that name no original are found."""
    return _digest(f"{is_cut(wording)} {fold(handle)} {wording[:-1] if is_cut(wording) else wording}")


def id_kinds(posts: pa.Table) -> Ints:
    is_made_up = to_mask(pc.starts_with(posts["id"], MADE_UP).fill_null(True))
    return np.select([is_made_up, to_mask(posts["local_id"])], [NO_ID, LOCAL_ID], PLATFORM_ID)


def signatures(posts: pa.Table, kinds: Ints) -> Iterator[tuple[int, int, int, int]]:
    """For each signature of each post: the post's row, the hash, and the second and kind of id to compare."""
    seconds = np.where((times := to_ints(posts["created_at"], NO_TIME)) == NO_TIME, NO_TIME, times // 1_000_000)
    numbers = (values.tolist() for values in (text_hashes(posts["text"]), seconds, kinds))
    names = posts.select(["id", "author", "author_id", "text"]).to_pydict().values()
    for row, (words, second, kind, post_id, author, author_id, text) in enumerate(zip(*numbers, *names, strict=True)):
        yield row, _hash(f"post {post_id} {words}"), NO_TIME, NO_ID
        if author and text:
            yield row, _hash(f"handle {fold(author)} {words}"), second, kind
        if author_id and text:
            yield row, _hash(f"account {author_id} {words}"), second, kind


def signature_entries(posts: pa.Table, kinds: Ints) -> list[Entry]:
    starts = text_starts(posts["text"]).tolist()
    return [(SIGNATURE, ":".join(map(str, (starts[row], *rest)))) for row, *rest in signatures(posts, kinds)]


class Entries:
    """Entries as sorted arrays of hashes. Those of a large file are stored, so a load need not read the log."""

    def __init__(self, parts: Sequence[dict[str, Ints]]) -> None:
        self._parts = parts

    @classmethod
    def of(cls, entries: Iterable[Entry]) -> "Entries":
        schema = pa.struct({"kind": pa.string(), "id": pa.string()})
        return cls([_arrays_of(pa.Table.from_struct_array(pa.array(list(entries), schema)))])

    @classmethod
    def of_files(cls, folder: Folder, files: Sequence[TableFile]) -> "Entries":
        small = WITHDRAWALS.read(folder, [file for file in files if file.rows < _MANY_ENTRIES], ["kind", "id"])
        return cls([_arrays_of(small), *(_stored(folder, file) for file in files if file.rows >= _MANY_ENTRIES)])

    def has_any(self, name: str) -> bool:
        return any(len(part[name]) for part in self._parts)

    def has(self, kind: str, entry: str) -> bool:
        wanted = _hash(entry)
        return any(
            (place := keys.searchsorted(wanted)) < len(keys) and keys[place] == wanted
            for part in self._parts
            if len(keys := part[kind])
        )

    def among(self, kind: str, entries: pa.Array | pa.ChunkedArray) -> Mask:
        found = np.zeros(len(entries), bool)
        if entries.null_count < len(entries) and self.has_any(kind):
            found[to_mask(entries.is_valid())] = self._holds(kind, hashes(entries.drop_null()))
        return found

    def starts_alike(self, texts: pa.Array | pa.ChunkedArray) -> Mask:
        """Which texts start as that of a signature does."""
        return self._holds("text start", text_starts(texts))

    def signed(self, signature: int) -> Iterator[tuple[int, int]]:
        """The second and the kind of id of each withdrawn post that has this signature."""
        for part in self._parts:
            span = slice(*(part[SIGNATURE].searchsorted(signature, side) for side in ("left", "right")))
            yield from zip(part["second"][span].tolist(), part["id kind"][span].tolist(), strict=True)

    @cached_property
    def id_tokens(self) -> Ints:
        return self._united("id token")

    @cached_property
    def tokens(self) -> Ints:
        """The hashes of the words that a record with a copy must hold one of."""
        return self._united("id token", "handle token")

    @property
    def text_starts(self) -> Ints:
        return self._united("text start")

    def _united(self, *names: str) -> Ints:
        arrays = [part[name] for part in self._parts for name in names if len(part[name])]
        return arrays[0] if len(arrays) == 1 else unique(join(arrays))

    def _holds(self, name: str, values: Ints) -> Mask:
        found: Mask = np.any([is_among(values, part[name]) for part in self._parts], axis=0)
        return found


def _arrays_of(log: pa.Table) -> dict[str, Ints]:
    def of_kind(*kinds: str) -> pa.ChunkedArray:
        return log["id"].filter(pc.is_in(log["kind"], pa.array(kinds)))

    arrays = {kind: unique(hashes(of_kind(kind))) for kind in (POST, ACCOUNT, HANDLE, WORDING)}
    ids = of_kind(POST, ACCOUNT)
    arrays["id token"] = token_hashes(ids.filter(pc.invert(pc.starts_with(ids, MADE_UP))))
    arrays["handle token"] = unique(to_ints(pc.list_element(pc.split_pattern(of_kind(HANDLE), ":"), 0)))
    fields = to_ints(pc.list_flatten(pc.split_pattern(of_kind(SIGNATURE), ":"))).reshape(-1, len(_SIGNATURE_FIELDS))
    arrays |= zip(_SIGNATURE_FIELDS, np.ascontiguousarray(fields[np.argsort(fields[:, 1])].T), strict=True)
    arrays["text start"] = unique(arrays["text start"])
    return arrays


def _stored(folder: Folder, file: TableFile) -> dict[str, Ints]:
    path = folder.filters / f"{file.name}.v1.index"
    with suppress(OSError, ValueError):
        if (stored := Container(path)).is_intact():
            return {name: stored.plain(name) for name in stored.directory}
    arrays = _arrays_of(WITHDRAWALS.read(folder, [file], ["kind", "id"]))
    with suppress(OSError):
        folder.filters.mkdir(parents=True, exist_ok=True)
        with completing(path) as partial, partial.open("wb") as target:
            writer = ContainerWriter(target)
            for name, values in arrays.items():
                writer.plain(name, values)
            writer.finish()
    return arrays


def _hash(text: str) -> int:
    """As `hashes` gives it for one text: a signed number."""
    return (xxh3_64_intdigest(text.encode(errors="replace")) + 2**63) % 2**64 - 2**63


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:32]
