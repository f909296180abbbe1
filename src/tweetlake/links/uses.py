"""The uses of URLs in selected posts: one for each distinct URL of each post."""

from functools import cached_property

import numpy as np
import pyarrow as pa

from tweetlake.graph.accounts import used_keys
from tweetlake.index.reading import IndexFile
from tweetlake.query.fetch import fetch, in_threads
from tweetlake.query.plan import having
from tweetlake.query.selected import Selected
from tweetlake.runtime.arrays import INT64_MAX, NO_TIME, Ints, join, to_ints, whole
from tweetlake.store.link_tables import known_about
from tweetlake.store.tables import SideTable


class Uses:
    def __init__(self, selected: Selected) -> None:
        self.selected, self.snapshot = selected, selected.snapshot
        by_file = list(selected.narrowed(having("has:links")).by_file())

        def in_file(file: IndexFile, rows: Ints) -> tuple[Ints, pa.Array, Ints]:
            places, codes = file["url"].codes_of(rows)
            keys, codes = used_keys(file["url"].keys, codes)
            return rows[places], keys.texts.cast(pa.string()), codes

        found = list(in_threads(lambda entry: in_file(entry[0], entry[1].array()), by_file))
        # For each file, the row of each of its uses.
        self.rows = {file: rows for (file, _), (rows, _, _) in zip(by_file, found, strict=True)}
        encoded = pa.concat_arrays([pa.array([], pa.string()), *(texts for _, texts, _ in found)]).dictionary_encode()
        code_maps = np.split(to_ints(encoded.indices), np.cumsum([len(texts) for _, texts, _ in found], dtype=np.int64))
        # The distinct URLs, in no order, and each use's place among them.
        self.urls: pa.Array = encoded.dictionary
        self.codes = join([code_map[codes] for code_map, (_, _, codes) in zip(code_maps, found, strict=False)])

    @cached_property
    def times(self) -> Ints:
        return join([file.times[rows] for file, rows in self.rows.items()])

    @cached_property
    def posts(self) -> Ints:
        """For each URL, how many posts have it."""
        return np.bincount(self.codes, minlength=len(self.urls))

    def first_times(self) -> Ints:
        firsts = np.full(len(self.urls), INT64_MAX)
        np.minimum.at(firsts, self.codes, np.where(self.times == NO_TIME, INT64_MAX, self.times))
        return np.where(firsts == INT64_MAX, NO_TIME, firsts)

    def known(self, table: SideTable, *columns: str, codes: Ints | None = None) -> pa.Table:
        """A row for each URL, or for those with these codes."""
        urls = self.urls if codes is None else self.urls.take(codes)
        return known_about(table, self.snapshot.folder, self.snapshot.manifest, urls, columns)

    def read(self, uses: Ints, column: str) -> pa.Array:
        """A column of the posts of some uses."""
        file_of = np.repeat(np.arange(len(self.rows)), [len(rows) for rows in self.rows.values()])
        return whole(
            fetch(self.snapshot.folder, list(self.rows), file_of[uses], join(list(self.rows.values()))[uses], [column])[
                column
            ]
        )

    def sample(self, size: int | None, seed: int) -> Ints:
        """The codes of a sample. It depends only on the URLs and the seed, and a larger one holds every smaller one."""
        if size is None:
            return np.arange(len(self.urls))
        import pyarrow.compute as pc

        from tweetlake.runtime.kernels import hashes_of

        return np.argsort(hashes_of(pc.binary_join_element_wise(str(seed), self.urls, " ")))[:size]
