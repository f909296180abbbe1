"""From marks, which name posts by id, to the rows that they hide."""

import numpy as np
import pyarrow.compute as pc

from tweetlake.index.encoding import encode
from tweetlake.index.reading import IndexFile
from tweetlake.runtime.arrays import Ints, ranges, to_ints, whole
from tweetlake.store.folder import Folder
from tweetlake.store.manifest import Manifest
from tweetlake.store.tables import DELETED, MARKS, REPLACED


def resolve_marks(
    folder: Folder, manifest: Manifest, files: list[IndexFile]
) -> dict[tuple[IndexFile, str], tuple[Ints, Ints]]:
    """For each file and kind of mark, the marked rows and the loads that marked them."""
    all_marks = MARKS.read(folder, MARKS.files(manifest))
    resolved = {}
    for kind in (REPLACED, DELETED):
        marks = all_marks.filter(pc.equal(all_marks["kind"], kind))
        if not len(marks):
            continue
        ids, codes = encode(whole(marks["id"]), "id")
        collections, collection_codes = encode(whole(marks["collection"]), "text")
        loads, fullness = to_ints(marks["load"]), to_ints(marks["fullness"])
        by_id, counts = np.argsort(codes), np.bincount(codes)
        starts = np.cumsum(counts) - counts
        for file in files:
            found, rows = file.rows_with("id", ids)
            mark, rows = by_id[ranges(starts[found], counts[found])], np.repeat(rows, counts[found])
            if kind == REPLACED and len(rows):
                index = file["collection"]
                same_collection = index.code_of(rows) == index.keys.find(collections)[collection_codes[mark]]
                same_copy = same_collection & (file.numbers("fullness", rows) == fullness[mark])
                mark, rows = mark[same_copy], rows[same_copy]
            resolved[file, kind] = rows, loads[mark]
    return resolved
