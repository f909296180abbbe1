"""Choosing among the copies of a post that several collections hold."""

from collections.abc import Callable

import numpy as np

from tweetlake.index.encoding import unite
from tweetlake.index.keys import Keys
from tweetlake.index.reading import IndexFile
from tweetlake.query.matchers import Matcher
from tweetlake.query.rows import Rows
from tweetlake.query.selected import Selected
from tweetlake.runtime.arrays import NO_INTS, Ints, join, offsets_of, run_starts, tally


def lesser_copies(posts: Selected, competing: Callable[[IndexFile, Rows], Rows]) -> list[Ints]:
    """For each file, the competing copies of these posts that lose to a fuller copy, or to an equal earlier one."""
    files = posts.snapshot.files
    if not posts.size:
        return [NO_INTS] * len(files)
    ids = _ids_of(posts)
    all_ids, all_rows, ranks = [], [], []
    for file in files:
        found, rows = file.rows_with("id", ids)
        competes = competing(file, Rows(0, file.rows).only(np.sort(rows))).contains(rows)
        found, rows = found[competes], rows[competes]
        all_ids.append(found)
        all_rows.append(rows)
        ranks.append(file.numbers("load", rows) - (file.numbers("fullness", rows) << 48))
    order = np.lexsort((join(ranks), join(all_ids)))
    loses = np.empty(len(order), bool)
    loses[order] = ~run_starts(join(all_ids)[order])
    cuts = offsets_of(np.array(list(map(len, all_rows))))[1:-1]
    return [np.sort(rows[lost]) for rows, lost in zip(all_rows, np.split(loses, cuts), strict=True)]


def copies_of_members(posts: Selected, is_member: Matcher) -> dict[IndexFile, Ints]:
    """For each file, every copy of the posts that have at least one copy which `is_member` matches."""
    files = posts.snapshot.files
    ids = _ids_of(posts)
    copies = [file.rows_with("id", ids) for file in files]
    belongs = np.zeros(len(ids), bool)
    for file, (found, rows) in zip(files, copies, strict=True):
        belongs[found[is_member.step(file).narrow(Rows(0, file.rows).only(np.sort(rows))).contains(rows)]] = True
    return {file: np.sort(rows[belongs[found]]) for file, (found, rows) in zip(files, copies, strict=True)}


def all_copies(posts: Selected) -> Selected:
    """Every stored copy of the posts, in any collection, also those that fuller ones have replaced."""
    ids = _ids_of(posts)
    return posts._replace(
        rows=[Rows(0, file.rows).only(np.sort(file.rows_with("id", ids)[1])) for file in posts.snapshot.files]
    )


def _ids_of(posts: Selected) -> Keys:
    id_sets = [
        file["id"].keys.subset(tally(file["id"].code_of(rows.array()), file.rows)[0]) for file, rows in posts.by_file()
    ]
    return unite(id_sets or [Keys.of()])[0]
