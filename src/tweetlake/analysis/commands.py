"""What `count` does: a total or a timeline, perhaps with its gaps."""

from collections.abc import Callable
from datetime import tzinfo

import pyarrow as pa

from tweetlake.analysis import counts
from tweetlake.errors import UsageError
from tweetlake.query.selected import Selected


def count(
    selected: Selected, by: str | None, per: str | None, zone: tzinfo, find_gaps: Callable[[], pa.Table] | None
) -> pa.Table:
    if by is None and per is not None:
        raise UsageError(f"Counting per {per} needs a period: add --by day, or ask for `top {per}`.")
    if by is None:
        return counts.total(selected)
    by = counts.fitting_period(selected) if by == "auto" else by
    if per is not None:
        return counts.timeline_per(selected, by, per, zone)
    table = counts.timeline(selected, by, zone)
    if find_gaps:
        from tweetlake.analysis.gaps import causes_by_period

        causes = causes_by_period(find_gaps(), counts.periods_of(selected, by, zone).bounds)
        table = table.append_column("gap", pa.array(causes + [None] * (len(table) - len(causes)), pa.string()))
    return table
