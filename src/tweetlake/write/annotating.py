"""Writing and erasing annotations.

Values are worked out first, and only the commit holds the write lock.
"""

import json
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from xxhash import xxh3_64_intdigest

from tweetlake.index.annotations import inputs_of, key_numbers
from tweetlake.index.encoding import encode
from tweetlake.index.keys import Key
from tweetlake.index.posts import captures_of, posts_of
from tweetlake.index.sidecars import remove_all_states
from tweetlake.query.fetch import in_threads
from tweetlake.query.matchers import HasKey
from tweetlake.query.selected import Selected
from tweetlake.query.values import exactly
from tweetlake.runtime.arrays import Ints, Mask, is_among, join, to_arrow, to_ints, unique, whole
from tweetlake.store.annotations import BUILT_IN, INPUT, KEY, POST, SETTINGS, STEP, Annotation, annotations_of
from tweetlake.store.folder import Folder
from tweetlake.store.manifest import Manifest
from tweetlake.store.segments import row_groups
from tweetlake.write.given_values import keyed_by_post
from tweetlake.write.transaction import Transaction, open_transaction

# Memory grows with this, and so does the work that a kill costs.
ROUND_POSTS = 520_000
# For each segment, the position up to which a command has done its posts.
Passed = dict[str, int]


def settings_hash(*settings: object) -> int:
    return xxh3_64_intdigest(json.dumps(settings).encode()) >> 1


def step_settings(manifest: Manifest, variant: str) -> int:
    """The settings of a step of `enrich`. `variant` is its name, and then any options that change its results."""
    lists = ("stop-words", "banned-words") if variant.split()[0] == "clean" else ()
    custom = (manifest.tables.get(name) for name in lists)
    return settings_hash(variant, [None if files is None else [file.sha256 for file in files] for files in custom])


def worked_out(annotation: Annotation, posts: pa.Table, values: Mapping[str, pa.Array], settings: int) -> pa.Table:
    """An annotation's rows for captures, given their `sequence` and what it is made from."""
    about = {KEY: posts["sequence"], INPUT: to_arrow(inputs_of(annotation, posts))}
    about[SETTINGS] = to_arrow(np.full(len(posts), settings))
    return pa.table(about | {name: values[name] for name in annotation.columns.names})


def in_step(rows: pa.Table, step: int) -> pa.Table:
    return rows.append_column(STEP, to_arrow(np.full(len(rows), step)))


def annotate(transaction: Transaction, annotation: Annotation, rows: pa.Table) -> None:
    """Adds rows from `worked_out` or `keyed_by_post`, in the transaction's step."""
    step = transaction.number()
    annotation.add(transaction.manifest, annotation.write(transaction.folder, in_step(rows, step)), step)


class Round(NamedTuple):
    """The selected posts that one commit annotates, as positions in each segment."""

    folder: Folder
    positions: dict[str, Ints]

    @property
    def size(self) -> int:
        return sum(map(len, self.positions.values()))

    def read(self, columns: Sequence[str]) -> pa.Table:
        folder = self.folder
        groups = (group for name, rows in self.positions.items() for group in row_groups(folder, name, rows))
        return pa.concat_tables(in_threads(lambda group: group.read(columns), groups))

    def are_in(self, other: Selected) -> Mask:
        theirs = dict(positions_in(other, self.positions))
        return np.concatenate([np.isin(rows, theirs.get(name, [])) for name, rows in self.positions.items()])

    def still_in(self, manifest: Manifest) -> "Round":
        """Without the segments that another writer has replaced, since it may have erased their posts."""
        return self._replace(positions={name: at for name, at in self.positions.items() if name in manifest.segments})

    def passed(self) -> Passed:
        return {name: int(rows[-1]) + 1 for name, rows in self.positions.items()}

    def write(self, rows: Mapping[str, pa.Table]) -> "Round":
        """Commits the rows of some built-in annotations, and returns the posts that got them."""
        with open_transaction(self.folder) as transaction:
            if not (kept := self.still_in(transaction.manifest)).size:
                return kept
            if kept.size < self.size:
                sequences = kept.read(["sequence"])["sequence"]
                rows = {name: table.filter(pc.is_in(table[KEY], sequences)) for name, table in rows.items()}
            for name, table in rows.items():
                annotate(transaction, BUILT_IN[name], table)
            transaction.count(kept.size)
            transaction.commit(more=True)
        return kept


def positions_in(selected: Selected, segments: Collection[str] | None = None) -> Iterator[tuple[str, Ints]]:
    """The selected positions in each segment of the index files that cover any of `segments`."""
    for file, rows in selected.by_file():
        if segments is None or any(name in segments for name in file.segments):
            yield from file.by_segment(np.sort(file.places(rows.array()))).items()


def next_round(selected: Selected, passed: Passed, most: int) -> Round | None:
    """The next posts to annotate: whole segments up to `most` posts, or the start of a segment that has more.

    It adds the segments with nothing left to `passed`.
    """
    segments = selected.snapshot.manifest.segments
    positions: dict[str, Ints] = {}
    unfinished = {name for name, segment in segments.items() if passed.get(name, 0) < segment.posts}
    for name, rows in positions_in(selected, unfinished):
        if not len(rows := rows[rows.searchsorted(passed.get(name, 0)) :]):
            passed[name] = segments[name].posts
        elif len(rows) > most:
            return Round(selected.snapshot.folder, positions or {name: rows[:most]})
        else:
            positions[name], most = rows, most - len(rows)
    return Round(selected.snapshot.folder, positions) if positions else None


def annotate_all(
    select: Callable[[], Selected],
    name: str,
    settings: int,
    columns: Sequence[str],
    compute: Callable[[pa.Table], Mapping[str, pa.Array]],
) -> None:
    """Works a built-in annotation out for all selected posts, a round at a time. `compute` gets their `columns`."""
    annotation, passed = BUILT_IN[name], Passed()
    while posts := next_round(selected := select(), passed, ROUND_POSTS):
        annotations = selected.snapshot.indexes.annotations()
        wanted = list(dict.fromkeys([*columns, "sequence", *annotation.made_from]))
        given = annotations.joined(posts.read(annotations.stored_columns(wanted)), wanted)
        passed |= posts.write({name: worked_out(annotation, given, compute(given), settings)}).passed()


def erase_annotations(transaction: Transaction, sequences: Ints, post_keys: Collection[str] | pa.Array) -> None:
    """Removes annotations for good, at every step, with the sidecars that held their words.

    `sequences` are all the captures that are erased or redacted. `post_keys` are the erased captures' posts, and ids
    that are withdrawn. A post keeps what people gave it while the lake holds another capture of it.
    """
    if not transaction.manifest.annotations:
        return
    sequences = unique(sequences)
    named = post_keys if isinstance(post_keys, pa.Array) else pa.array(list(post_keys), pa.string())
    posts = encode(named, "id")[0]
    stays = np.zeros(len(posts), bool)
    for file in transaction.snapshot.files:
        places, rows = captures_of(file, posts)
        stays[places[~is_among(file.values("sequence", rows), sequences)]] = True
    gone, ids = (unique(key_numbers(keys)) for keys in (posts.subset(np.flatnonzero(~stays)).as_text(), named))
    for annotation in annotations_of(transaction.manifest).values():
        for table, keys in ((annotation, sequences if annotation.made_from else gone), (annotation.waiting, ids)):
            table.edit(transaction.folder, transaction.manifest, keys, partial(_without, keys))
    remove_all_states(transaction.folder)


def erase_annotations_with(transaction: Transaction, index: str, key: Key) -> None:
    """`erase_annotations`, for all the captures of a `collection` or a `load`."""
    if transaction.manifest.annotations:
        going = Selected.every_row(transaction.snapshot).narrowed(HasKey(index, exactly(key)))
        rows = [(file, listed.array()) for file, listed in going.by_file()]
        sequences = join([file.values("sequence", listed) for file, listed in rows])
        erase_annotations(transaction, sequences, posts_of(rows).as_text())


def rekey_annotations(transaction: Transaction, new_keys: Mapping[str, Sequence[str]]) -> None:
    """Moves what people gave each post to the keys that it now has. Where posts join, the newest value holds."""
    old, new = pa.array(list(new_keys), pa.string()), pa.array(list(new_keys.values()), pa.list_(pa.string()))

    def moved(rows: pa.Table) -> pa.Table:
        targets = new.take(pc.index_in(whole(rows[POST]), old))
        copies = keyed_by_post(rows.take(pc.list_parent_indices(targets)), targets.flatten())
        return pa.concat_tables([rows.filter(targets.is_null()), copies.select(rows.column_names)])

    for annotation in annotations_of(transaction.manifest).values():
        if not annotation.made_from and annotation.files(transaction.manifest):
            annotation.edit(transaction.folder, transaction.manifest, unique(key_numbers(old)), moved)


def _without(keys: Ints, rows: pa.Table) -> pa.Table:
    return rows.filter(~is_among(to_ints(rows[KEY]), keys))
