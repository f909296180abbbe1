"""Finding rows in several index files at once. A row is named by one number: `file's place << 32 | row`."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np
import pyarrow as pa

from tweetlake.index.definitions import TRAITS, KeyKind
from tweetlake.index.encoding import encode
from tweetlake.index.keys import Keys
from tweetlake.index.posts import captures_of, keys_at
from tweetlake.index.reading import IndexFile
from tweetlake.runtime.arrays import LOW_HALF, NO_INTS, Ints, Mask, equal_pairs, join, to_arrow, unique, whole
from tweetlake.store.folder import Folder
from tweetlake.store.segments import row_groups


class Lookup:
    def __init__(self, files: Sequence[IndexFile]) -> None:
        self.files = files

    def find(self, name: str, values: pa.Array | pa.ChunkedArray, kind: KeyKind = "id") -> tuple[Ints, Ints]:
        """A pair for each row that has one of the values in an index: the value's place, and the row."""
        if not any(len(file[name].keys) for file in self.files):
            return NO_INTS, NO_INTS
        return self._paired(values, kind, lambda file, keys: file.rows_with(name, keys))

    def with_keys(self, name: str, keys: Keys) -> Ints:
        return join([number << 32 | file.rows_with(name, keys)[1] for number, file in enumerate(self.files)])

    def siblings(self, rows: Ints) -> tuple[Ints, Ints]:
        """A pair for each capture of each row's post, itself included: the row's place, and the capture."""
        return self._paired(self.post_keys(rows), "id", captures_of)

    def with_siblings(self, rows: Ints) -> Ints:
        return unique(self.siblings(unique(rows))[1])

    def post_keys(self, rows: Ints) -> pa.Array:
        return self._texts(rows, keys_at)

    def texts(self, name: str, rows: Ints) -> pa.Array:
        return self._texts(rows, lambda file, listed: file.texts(name, listed))

    def numbers(self, name: str, rows: Ints) -> Ints:
        return self.each(rows, lambda file, listed: file.numbers(name, listed))

    def values(self, name: str, rows: Ints) -> Ints:
        return self.each(rows, lambda file, listed: file.values(name, listed))

    def times(self, rows: Ints) -> Ints:
        return self.each(rows, lambda file, listed: file.times[listed])

    def have(self, trait: str, rows: Ints) -> Mask:
        return self.numbers("traits", rows) & TRAITS[trait] > 0

    def each(self, rows: Ints, number_of: Callable[[IndexFile, Ints], Ints]) -> Ints:
        found = np.empty(len(rows), np.int64)
        for file, places, listed in self.by_file(rows):
            found[places] = number_of(file, listed)
        return found

    def by_file(self, rows: Ints) -> Iterator[tuple[IndexFile, Ints, Ints]]:
        """Each file that has some of the rows, with their places in `rows` and their numbers in the file."""
        for number in unique(rows >> 32).tolist():
            places = np.flatnonzero(rows >> 32 == number)
            yield self.files[number], places, rows[places] & LOW_HALF

    def stored_texts(self, folder: Folder, rows: Ints) -> list[str]:
        """The column `text` of distinct rows, from their segments."""
        texts = [""] * len(rows)
        for file, places, listed in self.by_file(rows):
            order = np.argsort(stored := file.places(listed))
            groups = (
                group
                for name, positions in file.by_segment(stored[order]).items()
                for group in row_groups(folder, name, positions)
            )
            found = (text for group in groups for text in group.read(["text"])["text"].to_pylist())
            for place, text in zip(places[order].tolist(), found, strict=True):
                texts[place] = text
        return texts

    def _paired(
        self, values: pa.Array | pa.ChunkedArray, kind: KeyKind, rows_in: Callable[[IndexFile, Keys], tuple[Ints, Ints]]
    ) -> tuple[Ints, Ints]:
        keys, codes = encode(whole(values), kind)
        found = [rows_in(file, keys) for file in self.files]
        if not len(rows := join([number << 32 | listed for number, (_, listed) in enumerate(found)])):
            return NO_INTS, NO_INTS
        places, hits = equal_pairs(codes, join([found_codes for found_codes, _ in found]))
        return places, rows[hits]

    def _texts(self, rows: Ints, texts_of: Callable[[IndexFile, Ints], pa.Array]) -> pa.Array:
        by_file = list(self.by_file(rows))
        texts = pa.concat_arrays([pa.array([], pa.string()), *(texts_of(file, listed) for file, _, listed in by_file)])
        return texts.take(to_arrow(np.argsort(join([places for _, places, _ in by_file]))))
