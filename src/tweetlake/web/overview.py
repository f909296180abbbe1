"""What the page must know of a query before it asks anything else."""

from typing import TYPE_CHECKING, Any

import pyarrow as pa

from tweetlake.errors import QueryError, UsageError
from tweetlake.query.plan import FLAGS, OPERATORS
from tweetlake.query.syntax import conjuncts, parse, show, sought_terms

if TYPE_CHECKING:
    from tweetlake.api.lake import Lake


def overview(lake: "Lake", q: str = "", **pinned: Any) -> pa.Table:
    """A fault in the query is part of the answer, since the page asks while the user is still typing."""
    fields = lake.fields()["field"].to_pylist()
    operators = [f"{name}:" for name in sorted({*OPERATORS, *fields} - {"http", "https", "is", "has"})]
    row: dict[str, Any] = {"fields": fields, "operators": [*operators, *FLAGS]}
    try:
        selection, tree = lake.select(q, **pinned), parse(q)
        row |= {
            "posts": len(selection),
            "load": selection.last_load,
            "terms": [show(part, outermost=False) for part in conjuncts(tree)],
            "has_words": any(sought_terms(tree)),
        }
    except UsageError as error:
        row |= {"error": str(error), "position": error.position if isinstance(error, QueryError) else None}
    return pa.Table.from_pylist([row])
