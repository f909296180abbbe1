"""How many posts there are: in all, and in each period."""

from datetime import tzinfo

import numpy as np
import pyarrow as pa

from tweetlake.analysis.periods import Periods, check_period, periods
from tweetlake.query.selected import Selected
from tweetlake.runtime.arrays import LOW_HALF, NO_INTS, join, run_starts, tally, to_arrow

_HOURS = {"hour": 1, "day": 24, "week": 168, "month": 730}
_MOST_FITTING = 400


def total(selected: Selected) -> pa.Table:
    return pa.Table.from_arrays([to_arrow(np.array([selected.size]))], ["count"])


def time_span(selected: Selected) -> tuple[int, int] | None:
    """The times of the first and last post, if any post has one."""
    ends = []
    for file, rows in selected.by_file():
        if (timed := rows.between(file.first_timed, file.rows) if file.first_timed else rows).size:
            ends += [file.times.item(timed.first(1).item()), file.times.item(timed.last(1).item())]
    return (min(ends), max(ends)) if ends else None


def fitting_period(selected: Selected) -> str:
    """The shortest kind of period at which a chart can show the whole selection."""
    first, last = time_span(selected) or (0, 0)
    return next((by for by, hours in _HOURS.items() if last - first < _MOST_FITTING * hours * 3.6e9), "year")


def timeline(selected: Selected, by: str, zone: tzinfo) -> pa.Table:
    """Counts the posts in each period. Posts without a time come last, in a period that is null."""
    bounds, labels = periods_of(selected, by, zone)
    counts = np.zeros(len(labels), np.int64)
    for file, rows in selected.by_file() if len(labels) else ():
        if rows.size < len(bounds):
            times = file.times[rows.array()]
            before = times.searchsorted(bounds)
        else:
            before = rows.ranks(file.times.searchsorted(bounds))
        counts += before[1:] - before[:-1]
    if untimed := selected.size - int(counts.sum()):
        labels, counts = pa.concat_arrays([labels, pa.nulls(1, pa.string())]), np.append(counts, untimed)
    return pa.Table.from_arrays([labels, to_arrow(counts)], ["period", "count"])


def timeline_per(selected: Selected, by: str, field: str, zone: tzinfo) -> pa.Table:
    """Counts the posts for each period and value of a field, sorted by period, falling count and value."""
    from tweetlake.analysis.keyed import keyed_rows, values_of
    from tweetlake.index.encoding import unite
    from tweetlake.index.keys import Keys

    field, kind, *_ = selected.snapshot.indexes.at(selected.as_of).named(field)
    bounds, labels = periods_of(selected, by, zone)
    cells, counts, used_keys = [], [], []
    for file, rows in selected.by_file():
        first_rows, keys = file.times.searchsorted(bounds), file[field].keys
        for keyed, codes in keyed_rows(selected.snapshot.folder, file, field, rows):
            # Rows without a time fall before the first period, and wrap round to the null one after the last.
            period = (first_rows.searchsorted(keyed, "right") - 1) % (len(labels) + 1)
            found, found_counts = tally(period << 32 | codes, 1 << 62)
            used, _ = tally(found & LOW_HALF, len(keys))
            cells.append(found - (found & LOW_HALF) | used.searchsorted(found & LOW_HALF))
            counts.append(found_counts)
            used_keys.append(keys.subset(used))
    keys, code_maps = unite(used_keys or [Keys.of()])
    all_cells = join(
        [
            file_cells >> 32 << 32 | codes[file_cells & LOW_HALF]
            for file_cells, codes in zip(cells, code_maps, strict=False)
        ]
    )
    order = np.argsort(all_cells)
    starts = np.flatnonzero(run_starts(all_cells[order]))
    all_cells, totals = (
        all_cells[order][starts],
        np.add.reduceat(join(counts)[order], starts) if len(starts) else NO_INTS,
    )
    order = np.argsort((all_cells >> 32 << 40) - totals, kind="stable")
    period_labels = pa.concat_arrays([labels, pa.nulls(1, pa.string())]).take(to_arrow(all_cells[order] >> 32))
    columns = [period_labels, values_of(kind, keys, all_cells[order] & LOW_HALF), to_arrow(totals[order])]
    return pa.Table.from_arrays(columns, ["period", "value", "count"])


def periods_of(selected: Selected, by: str, zone: tzinfo) -> Periods:
    check_period(by)
    span = time_span(selected)
    return periods(by, *span, zone) if span else Periods(NO_INTS, pa.nulls(0, pa.string()))
