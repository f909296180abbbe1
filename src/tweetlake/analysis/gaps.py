"""Where a selection's collections lack posts: recorded outages, limit notices and unlikely silences."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tweetlake.analysis.counts import time_span
from tweetlake.analysis.holdings import collections
from tweetlake.analysis.top import top
from tweetlake.formats.gap_notices import GAP
from tweetlake.formats.json_values import count_at, parse, text_at
from tweetlake.model.post import TIME
from tweetlake.query.matchers import During, HasKey
from tweetlake.query.selected import Selected
from tweetlake.query.values import any_of, exactly
from tweetlake.runtime.arrays import INT64_MAX, NO_TIME, Ints, to_ints
from tweetlake.store.tables import NOTICES

_MINUTE, _DAY = 60_000_000, 86_400_000_000
_MOST_STEPS = 100_000
# A silence is unlikely if every stretch that it is compared with has at least this many posts.
_UNLIKELY = 30
_SHORTEST_SILENCE = 5 * _MINUTE
# Limit notices come every second or so while a stream is over its cap. Those this close make one row.
_SAME_EPISODE = 5 * _MINUTE
_SCHEMA = pa.struct([("start", TIME), ("end", TIME), ("cause", pa.string()), ("missed", pa.int64())])


class Gap(NamedTuple):
    start: int | None
    end: int | None
    cause: str
    missed: int | None


def gaps(selected: Selected, copies: Selected) -> pa.Table:
    """Lists the gaps in the selected posts' collections. `copies` is every copy in the lake.

    A rare word is often silent, so silences are judged on whole collections.
    """
    names: list[str] = top(selected, "collection", None, span=False)["value"].to_pylist()
    whole = copies.narrowed(HasKey("collection", any_of([exactly(name) for name in names])))
    recorded = list(_recorded(selected, names))
    outages = [(gap.start or 0, gap.end or 0) for gap in recorded if gap.missed is None]
    # The time between one collection's end and another's start is no gap in either.
    firsts, lasts = map(to_ints, collections(whole).select(["first", "last"]).drop_null().columns)
    silences = [
        gap
        for gap in _silences(whole)
        if not any(start < (gap.end or 0) and (gap.start or 0) < end for start, end in outages)
        and ((firsts <= (gap.start or 0)) & (lasts >= (gap.end or 0))).any()
    ]
    span = time_span(selected) if selected.size < whole.size else None
    first, last = span or (NO_TIME, INT64_MAX)
    # A gap without a time is left out if only some of the collections' posts are selected.
    found = [
        gap for gap in recorded + silences if not span or (gap.start and gap.start <= last and (gap.end or 0) >= first)
    ]
    return pa.Table.from_struct_array(pa.array(sorted(found, key=lambda gap: gap.start or 0), _SCHEMA))


def _recorded(selected: Selected, names: list[str]) -> Iterator[Gap]:
    folder = selected.snapshot.folder
    tables = [NOTICES.schema.empty_table()]
    for file in NOTICES.files(selected.snapshot.manifest):
        # Most files hold only deletions, and their records need not be read.
        if pc.any(pc.is_in(NOTICES.read(folder, [file], ["kind"])["kind"], pa.array([GAP, "limit"]))).as_py():
            rows = NOTICES.read(folder, [file])
            tables.append(rows.filter(pc.is_in(rows["kind"], pa.array([GAP, "limit"]))))
    notices = pa.concat_tables(tables)
    wanted = pc.is_in(notices["collection"], pa.array(names, pa.string()))
    notices = notices.filter(pc.and_(wanted, pc.less_equal(notices["load"], selected.as_of or INT64_MAX)))
    notices = notices.sort_by([(name, "ascending") for name in ("load", "part", "line")])
    episode: Gap | None = None
    undelivered: dict[str, int] = {}
    for notice, moment in zip(
        notices.select(["kind", "collection", "record"]).to_pylist(), to_ints(notices["at"], 0).tolist(), strict=True
    ):
        record = parse(notice["record"])
        if notice["kind"] == GAP:
            yield Gap(
                count_at(record, GAP, "start"),
                count_at(record, GAP, "end"),
                f"outage: {text_at(record, GAP, 'cause')}",
                None,
            )
            continue
        # The count runs on through a connection, which may span files, and starts again with the next.
        total, before = count_at(record, "limit", "track") or 0, undelivered.get(notice["collection"], 0)
        missed, undelivered[notice["collection"]] = total - before if total >= before else total, total
        if episode and 0 <= moment - (episode.end or 0) <= _SAME_EPISODE:
            episode = episode._replace(end=moment or None, missed=(episode.missed or 0) + missed)
            continue
        if episode:
            yield episode
        episode = Gap(moment or None, moment or None, "limit", missed)
    if episode:
        yield episode


def _silences(posts: Selected) -> Iterator[Gap]:
    """Finds unlikely silences.

    Each empty stretch is compared with its neighbours, and with the same hours a day before and a day after.
    """
    if not (span := time_span(posts)):
        return
    step = max(_MINUTE, (span[1] - span[0]) // _MOST_STEPS)
    bounds = np.arange(span[0], span[1] + step + 1, step)
    is_empty = np.diff(_posts_before(posts, bounds)) == 0
    edges = np.flatnonzero(np.diff(is_empty, prepend=False, append=False))
    starts, ends = bounds[edges[::2]], bounds[edges[1::2]]
    expected = np.full(len(starts), INT64_MAX)
    lengths = ends - starts
    for shift in (-lengths, lengths, -np.maximum(lengths, _DAY), np.maximum(lengths, _DAY)):
        counts = _posts_before(posts, ends + shift) - _posts_before(posts, starts + shift)
        is_known = (np.abs(shift) == lengths) | ((starts + shift >= span[0]) & (ends + shift <= span[1]))
        expected = np.where(is_known, np.minimum(expected, counts), expected)
    for place in np.flatnonzero((expected >= _UNLIKELY) & (lengths >= _SHORTEST_SILENCE)).tolist():
        before = time_span(posts.narrowed(During(span[0], int(starts[place])))) or span
        after = time_span(posts.narrowed(During(int(ends[place]), INT64_MAX))) or span
        yield Gap(before[1], after[0], "silence", int(expected[place]))


def _posts_before(posts: Selected, moments: Ints) -> Ints:
    return sum(
        (rows.ranks(file.times.searchsorted(moments)) for file, rows in posts.by_file()),
        np.zeros(len(moments), np.int64),
    )


def causes_by_period(found: pa.Table, bounds: Ints) -> list[str | None]:
    """For each period between the bounds, the kinds of gap that touch it."""
    kinds: list[set[str]] = [set() for _ in bounds[1:]]
    dated = found.filter(found["start"].is_valid())
    for start, end, cause in zip(
        to_ints(dated["start"]), to_ints(dated["end"]), dated["cause"].to_pylist(), strict=True
    ):
        for place in range(
            max(0, int(bounds.searchsorted(start, "right")) - 1),
            min(len(kinds), int(bounds.searchsorted(end, "right"))),
        ):
            kinds[place].add(cause.partition(":")[0])
    return [", ".join(sorted(names)) or None for names in kinds]
