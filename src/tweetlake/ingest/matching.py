"""Finding the posts of a batch that a query matches, for `follow --match`."""

from datetime import UTC
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pyarrow as pa

from tweetlake.errors import QueryError
from tweetlake.index.definitions import BUILT_IN, INTERNAL, TRAITS
from tweetlake.index.reading import IndexFile
from tweetlake.index.writing import build
from tweetlake.query.indexes import Indexes
from tweetlake.query.matchers import AnyOf, Matcher
from tweetlake.query.plan import Planner, having
from tweetlake.query.rows import Rows
from tweetlake.query.select import ORIGIN
from tweetlake.query.syntax import parse, terms_of
from tweetlake.runtime.arrays import Mask

_DEFINITIONS = [index for name, index in BUILT_IN.items() if name == "traits" or name not in INTERNAL | ORIGIN]


class Match:
    """Tests batches of posts against a query. It indexes each, so that the query means what it does in a lake."""

    def __init__(self, query: str) -> None:
        tree = parse(query)
        if term := next((term for term in terms_of(tree) if term.operator in ORIGIN), None):
            raise QueryError(f"--match cannot use '{term.text}': a post that arrives is in no lake yet.", term.position)
        self._matcher = Planner({}, UTC, _by_its_record, lambda term, matcher: matcher, Indexes()).plan(tree)

    def __call__(self, posts: pa.Table) -> Mask:
        matches = np.zeros(len(posts), bool)
        with TemporaryDirectory() as folder:
            build(path := Path(folder, "batch"), {"batch": len(posts)}, posts, _DEFINITIONS)
            file = IndexFile(path)
        matches[file.places(self._matcher.step(file).narrow(Rows(0, file.rows)).array())] = True
        return matches


def _by_its_record(kind: str) -> Matcher:
    """A post that arrives has no mark yet."""
    return having(f"is:{kind}") if f"is:{kind}" in TRAITS else AnyOf([])
