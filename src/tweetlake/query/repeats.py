"""Choosing among the copies of a post that several collections hold."""

from collections.abc import Callable

import numpy as np

from tweetlake.index.keys import Keys
from tweetlake.index.posts import captures_of, posts_of, rank_values
from tweetlake.index.reading import IndexFile
from tweetlake.model.captures import RANK
from tweetlake.query.matchers import Matcher
from tweetlake.query.rows import Rows
from tweetlake.query.selected import Selected
from tweetlake.runtime.arrays import NO_INTS, Ints, join, offsets_of, run_starts


def lesser_copies(posts: Selected, competing: Callable[[IndexFile, Rows], Rows]) -> list[Ints]:
    """For each file, the competing copies of these posts that lose to a greater capture, or to an equal earlier one."""
    files = posts.snapshot.files
    if not posts.size:
        return [NO_INTS] * len(files)
    keys = _keys_of(posts)
    all_posts, all_rows = [], []
    for file in files:
        found, rows = captures_of(file, keys)
        competes = competing(file, Rows(0, file.rows).only(np.sort(rows))).contains(rows)
        all_posts.append(found[competes])
        all_rows.append(rows[competes])
    pairs = list(zip(files, all_rows, strict=True))
    ranks = [-join([rank_values(name, file, rows) for file, rows in pairs]) for name in reversed(RANK)]
    order = np.lexsort((join([file.values("sequence", rows) for file, rows in pairs]), *ranks, join(all_posts)))
    loses = np.empty(len(order), bool)
    loses[order] = ~run_starts(join(all_posts)[order])
    cuts = offsets_of(np.array(list(map(len, all_rows))))[1:-1]
    return [np.sort(rows[lost]) for rows, lost in zip(all_rows, np.split(loses, cuts), strict=True)]


def copies_of_members(posts: Selected, is_member: Matcher) -> dict[IndexFile, Ints]:
    """For each file, every copy of the posts that have at least one copy which `is_member` matches."""
    files = posts.snapshot.files
    keys = _keys_of(posts)
    copies = [captures_of(file, keys) for file in files]
    belongs = np.zeros(len(keys), bool)
    for file, (found, rows) in zip(files, copies, strict=True):
        belongs[found[is_member.step(file).narrow(Rows(0, file.rows).only(np.sort(rows))).contains(rows)]] = True
    return {file: np.sort(rows[belongs[found]]) for file, (found, rows) in zip(files, copies, strict=True)}


def all_copies(posts: Selected) -> Selected:
    """Every stored copy of the posts, in any collection, also those that fuller ones have replaced."""
    keys = _keys_of(posts)
    return posts._replace(
        rows=[Rows(0, file.rows).only(np.sort(captures_of(file, keys)[1])) for file in posts.snapshot.files]
    )


def _keys_of(posts: Selected) -> Keys:
    return posts_of([(file, rows.array()) for file, rows in posts.by_file()])
