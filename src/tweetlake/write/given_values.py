"""Values that people give by id: finding the posts that the ids name, now or when a load brings them."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tweetlake.index.annotations import Annotations, key_numbers
from tweetlake.index.definitions import LOCAL_ID
from tweetlake.index.lookup import Lookup
from tweetlake.index.reading import IndexFile
from tweetlake.runtime.arrays import (
    Ints,
    Mask,
    is_among,
    join,
    run_starts,
    to_arrow,
    to_ints,
    to_mask,
    unique,
    with_column,
)
from tweetlake.store.annotations import COLLECTION, KEY, POST, STEP, TEXT_HASH, Annotation, annotations_of
from tweetlake.store.folder import Folder
from tweetlake.store.manifest import Manifest


class Named(NamedTuple):
    """For each id that was given: the key of its post or null, the load that brought it, and whether others fit too."""

    posts: pa.Array
    loads: Ints
    is_ambiguous: Mask


def posts_named(files: Sequence[IndexFile], given: pa.Table) -> Named:
    """Finds the posts that rows of `POST`, `COLLECTION` and `TEXT_HASH` name. Of several, it takes the first loaded."""
    lookup = Lookup(files)
    # An edited tweet's key is the id of its first version, which the lake may lack.
    by_id, by_key = lookup.find("id", given[POST]), lookup.find("post_key", given[POST])
    places, rows = join([by_id[0], by_key[0]]), join([by_id[1], by_key[1]])
    wanted = given.select([COLLECTION, TEXT_HASH]).take(to_arrow(places))
    in_collection = pc.equal(lookup.texts("collection", rows), wanted[COLLECTION])
    fit = 2 * to_mask(in_collection) + (lookup.values("text_hash", rows) == to_ints(wanted[TEXT_HASH]))
    order = np.lexsort((lookup.values("sequence", rows), -fit, places))
    # A table's own number in another collection than the one given is another post's.
    order = order[~(lookup.have(LOCAL_ID, rows) & to_mask(pc.invert(in_collection)))[order]]
    firsts, best = order[run_starts(places[order])], np.full(len(given), -1)
    best[places[firsts]] = firsts
    posts = lookup.post_keys(rows)
    codes, winners = to_ints(posts.dictionary_encode().indices), best[places[order]]
    loads, is_ambiguous = np.zeros(len(given), np.int64), np.zeros(len(given), bool)
    loads[places[firsts]] = lookup.numbers("load", rows[firsts])
    is_ambiguous[places[order[(fit[order] == fit[winners]) & (codes[order] != codes[winners])]]] = True
    return Named(posts.take(pa.array(best, mask=best < 0)), loads, is_ambiguous)


def keyed_by_post(rows: pa.Table, posts: pa.Array) -> pa.Table:
    rows = rows.drop_columns([name for name in (POST, KEY) if name in rows.column_names])
    return rows.append_column(POST, posts).append_column(KEY, to_arrow(key_numbers(posts)))


def tend_annotations(folder: Folder, manifest: Manifest, new_files: Sequence[IndexFile], eager: bool) -> None:
    """A commit's work: gives new posts the values that waited for them, and merges the files that are due."""
    annotations = annotations_of(manifest).values()
    if new_files and (waited := [annotation for annotation in annotations if annotation.waiting.files(manifest)]):
        ids = (file[index].keys.as_text() for file in new_files for index in ("id", "post_key"))
        keys = unique(join([key_numbers(texts) for texts in ids]))
        for annotation in waited:
            _end_waiting(folder, manifest, annotation, new_files, keys)
    for annotation in annotations:
        annotation.merge(folder, manifest, eager)
        annotation.waiting.merge(folder, manifest, eager)


def _end_waiting(
    folder: Folder, manifest: Manifest, annotation: Annotation, files: Sequence[IndexFile], keys: Ints
) -> None:
    arrived: list[pa.Table] = []
    annotation.waiting.edit(folder, manifest, keys, partial(_still_waiting, files, arrived))
    if not arrived:
        return
    rows = pa.concat_tables(arrived)
    posts, given_in = to_ints(rows[KEY]), to_ints(rows[STEP])
    # Meanwhile the post may have been given a newer value, under another of its ids.
    held = Annotations(folder, manifest).newest(annotation, [], unique(posts))
    is_stale = is_among(posts, to_ints(held[KEY]))
    is_stale[is_stale] = to_ints(held[STEP])[to_ints(held[KEY]).searchsorted(posts[is_stale])] > given_in[is_stale]
    order = np.lexsort((-given_in, posts))
    order = order[run_starts(posts[order]) & ~is_stale[order]]
    rows = with_column(rows, STEP, pc.max_element_wise(rows[STEP], rows["_load"])).take(to_arrow(order))
    annotation.add(manifest, annotation.write(folder, rows), manifest.last_step)


def _still_waiting(files: Sequence[IndexFile], arrived: list[pa.Table], rows: pa.Table) -> pa.Table:
    """Adds the rows whose posts are in the files to `arrived`, and returns the others."""
    named = posts_named(files, rows)
    if named.posts.null_count < len(rows):
        found = rows.append_column("_load", to_arrow(named.loads)).filter(named.posts.is_valid())
        arrived.append(keyed_by_post(found, named.posts.drop_null()))
    return rows.filter(named.posts.is_null())
