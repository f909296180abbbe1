"""What the platforms' terms let a library publish: ids, checksums and a datasheet. No text, handle, path or host."""

import json
import re
import shutil
from datetime import UTC, datetime, tzinfo
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tweetlake.analysis.counts import time_span, timeline
from tweetlake.analysis.gaps import gaps
from tweetlake.analysis.holdings import loads
from tweetlake.analysis.top import top
from tweetlake.errors import UsageError
from tweetlake.index.definitions import LOCAL_ID
from tweetlake.index.encoding import unite
from tweetlake.index.keys import Keys
from tweetlake.model.notices import CONCEALING, HIDDEN, PRIVATE
from tweetlake.model.post import MADE_UP
from tweetlake.output.cells import plain_values
from tweetlake.output.formats import write
from tweetlake.query.matchers import AnyOf, HasKey, Listed, Matcher, Without
from tweetlake.query.plan import having
from tweetlake.query.select import select
from tweetlake.query.selected import Selected
from tweetlake.query.syntax import Node, Not, Term, parse, show
from tweetlake.query.zones import from_microseconds
from tweetlake.runtime.arrays import to_mask, unique
from tweetlake.store.files import partial_name, sha256_of
from tweetlake.store.tables import ERASED

# Any other operator's value may be a handle, a name or an address.
_SHOWN_OPERATORS = {
    *(
        None,
        "word",
        "hashtag",
        "cashtag",
        "since",
        "until",
        "is",
        "has",
        "lang",
        "language",
        "platform",
        "load",
        "kind",
    ),
    *("collection", "category", "min_faves", "min_retweets", "min_followers", "likes", "retweets", "followers", "bbox"),
}
_BLUESKY_ID = r"^at://did:plc:[a-z0-9]+/[a-z.]+/[A-Za-z0-9]+$"
# The reasons for leaving posts out that come last, and that a datasheet gives only where they apply.
_UNUSUAL = (PRIVATE, HIDDEN, "local_id")
_BATCH = 1 << 20


def release(selected: Selected, query: Node, zone: tzinfo, target: Path) -> pa.Table:
    if target.is_file() or any(target.glob("*")):
        raise UsageError(
            f"{target} is not empty. Name a new folder, so that nothing else is published with the release."
        )
    snapshot = selected.snapshot
    as_of = snapshot.manifest.finished_step if selected.as_of is None else selected.as_of
    kept = select(snapshot, query, zone, as_of, with_deleted=True)

    def marked(kind: str) -> Matcher:
        # Also those that were marked after the step that the query is pinned to.
        return AnyOf([Listed(partial(snapshot.marked, kind=kind, as_of=until)) for until in (None, as_of)])

    reasons: dict[str, Matcher] = {
        **{kind: marked(kind) for kind in CONCEALING},
        "made_up_or_damaged_id": HasKey("id", _texts(lambda ids: pc.starts_with(ids, MADE_UP))),
        "local_id": having(LOCAL_ID),
        "id_names_an_account_or_is_no_platform_id": HasKey(
            "id", _texts(lambda ids: pc.invert(pc.match_substring_regex(ids, _BLUESKY_ID)))
        ),
    }
    counts = {}
    for reason, matcher in reasons.items():
        counts[reason] = kept.size - (kept := kept.narrowed(Without(matcher))).size
    left_out = {reason: counts[reason] for reason in sorted(counts, key=_UNUSUAL.__contains__)}
    sheet = _datasheet(kept, query, zone, left_out)
    unfinished = target.resolve().with_name(partial_name())
    try:
        unfinished.mkdir(parents=True)
        write(_ids(kept), unfinished / "ids.txt", "ids")
        write(timeline(kept, "day", zone), unfinished / "timeline.csv", "csv")
        (unfinished / "datasheet.json").write_text(json.dumps(sheet, indent=2, ensure_ascii=False), "utf-8")
        (unfinished / "README.md").write_text(_in_words(sheet, timeline(kept, "month", zone)), "utf-8")
        (unfinished / "SHA256SUMS").write_text(
            "".join(f"{sha256_of(path)}  {path.name}\n" for path in sorted(unfinished.iterdir()))
        )
        unfinished.replace(target.resolve())
    finally:
        shutil.rmtree(unfinished, ignore_errors=True)
    return pa.Table.from_pylist([{"folder": str(target), "ids": kept.size, **left_out}])


def _texts(test: Any) -> Any:
    return lambda keys: np.flatnonzero(to_mask(test(keys.texts))) + len(keys.numbers)


def _ids(kept: Selected) -> pa.RecordBatchReader:
    keys = unite(
        [file["id"].keys.subset(unique(file["id"].code_of(rows.array()))) for file, rows in kept.by_file()]
        or [Keys.of()]
    )[0]
    schema = pa.schema({"id": pa.string()})
    spans = (np.arange(start, min(start + _BATCH, len(keys))) for start in range(0, len(keys), _BATCH))
    return pa.RecordBatchReader.from_batches(
        schema, (pa.record_batch([keys.subset(span).as_text()], schema) for span in spans)
    )


def _datasheet(kept: Selected, query: Node, zone: tzinfo, left_out: dict[str, int]) -> dict[str, Any]:
    snapshot = kept.snapshot
    pinned, span = kept.as_of, time_span(kept)
    first, last = (
        (from_microseconds(moment, UTC).isoformat().replace("+00:00", "Z") for moment in span) if span else (None, None)
    )
    sources = loads(snapshot, None, kept.as_of)
    sources = sources.filter(
        pc.is_in(sources["load"], top(kept, "load", None, False)["value"].cast(pa.int64()).combine_chunks())
    )
    erased = ERASED.read(snapshot.folder, ERASED.files(snapshot.manifest)).filter(pc.field("load") <= pinned)
    found_gaps = gaps(kept, select(snapshot, parse(""), UTC, kept.as_of, every_copy=True))
    # An outage's cause may quote a server.
    found_gaps = found_gaps.set_column(
        2, "cause", pc.replace_substring_regex(found_gaps["cause"], r"(?s)[:(].*|\S*[./@]\w\S*", "")
    )
    return {
        "query": show(_without_names(query)),
        "as_of": pinned,
        "tz": str(zone),
        "released_on": datetime.now(UTC).date().isoformat(),
        "ids": kept.size,
        "first": first,
        "last": last,
        "left_out": {reason: count for reason, count in left_out.items() if count or reason not in _UNUSUAL},
        "withdrawn_from_the_lake": sum(erased["posts"].to_pylist()),
        "platforms": dict(zip(*top(kept, "platform", None, False).to_pydict().values(), strict=True)),
        "sources": _plain(
            sources.select(
                ["load", "format", "records", "added", "replaced", "duplicates", "notices", "rejected", "sha256"]
            )
        ),
        "gaps": _plain(found_gaps),
    }


def _without_names(node: Node) -> Node:
    if isinstance(node, Not):
        return Not(_without_names(node.operand))
    if isinstance(node, Term):
        is_shown = node.operator in _SHOWN_OPERATORS and not re.search(r"@|\w\.[^\W\d]{2}|/\w", node.value)
        return node if is_shown else node._replace(text=f"{node.operator or 'word'}:[left out]")
    return node._replace(operands=tuple(map(_without_names, node.operands)))


def _plain(table: pa.Table) -> list[dict[str, Any]]:
    columns = [plain_values(column.combine_chunks()) for column in table.columns]
    return [dict(zip(table.column_names, row, strict=True)) for row in zip(*columns, strict=True)]


def _in_words(sheet: dict[str, Any], months: pa.Table) -> str:
    def table(rows: list[dict[str, Any]]) -> str:
        if not rows:
            return "None."
        lines = [
            list(rows[0]),
            ["---"] * len(rows[0]),
            *(["" if value is None else value for value in row.values()] for row in rows),
        ]
        return "\n".join(f"| {' | '.join(map(str, line))} |" for line in lines)

    most = max(months["count"].to_pylist(), default=0) or 1
    bars = [row | {"": "█" * round(30 * row["count"] / most)} for row in months.to_pylist()]
    left_out = [{"reason": reason.replace("_", " "), "posts": count} for reason, count in sheet["left_out"].items()]
    return f"""# Datasheet

`ids.txt` holds {sheet["ids"]:,} post ids, sorted and each once.
Their posts date from {sheet["first"]} to {sheet["last"]}.
They were released on {sheet["released_on"]}.
They were selected by tweetlake as of step {sheet["as_of"]}, with dates in {sheet["tz"]}, by:

    {" ".join(sheet["query"].split()) or "(all posts)"}

`datasheet.json` holds these facts too, `timeline.csv` the posts of each day, and `SHA256SUMS` the checksums.

## Left out

{table(left_out)}

Withdrawals have erased {sheet["withdrawn_from_the_lake"]:,} posts of the lake's loads up to this one. Whether the query
would have selected them is no longer known.

## Sources

Every source of the loads that brought these posts. The counts are of whole sources.

{table(sheet["sources"])}

## Gaps

Those of the whole collections that hold these posts. `missed` counts posts of any kind, whatever the query.

{table(sheet["gaps"])}

## Timeline

{table(bars)}
"""
