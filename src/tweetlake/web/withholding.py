"""What the service leaves out of an answer, since no rule can tell whether it may be shown."""

from collections.abc import Callable

import pyarrow as pa
import pyarrow.compute as pc

from tweetlake.runtime.arrays import with_column

# A reason may go on to list an object's fields, or quote a value.
_QUOTING = r"""(?s)(\b(?:an|the) object)\b.*|[\s:,]+['"`].*"""


def _rejects(rows: pa.Table) -> pa.Table:
    reasons = pc.replace_substring_regex(rows["reason"], _QUOTING, r"\1")
    return with_column(rows, "reason", reasons).drop_columns("record")


# For each address below /api that has such a part: what takes it out.
WITHHELD: dict[str, Callable[[pa.Table], pa.Table]] = {
    "rejects": _rejects,
    "withdrawals": lambda rows: rows.drop_columns("reason"),
}
