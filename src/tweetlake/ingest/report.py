"""What a load tells its caller: the columns of its result, and its warnings."""

import warnings
from collections.abc import Sequence

import pyarrow as pa

from tweetlake.analysis.holdings import LOAD_COLUMNS
from tweetlake.errors import LoadWarning
from tweetlake.ingest.ledger import SourceTally

_MAX_WARNINGS = 10
_TEXT_COLUMNS = ("source", "format", "problem", "columns", "collection")
RESULT = pa.schema(
    (name, pa.string() if name in _TEXT_COLUMNS else pa.int64())
    for name in [*LOAD_COLUMNS, "skipped", "problem", "columns", "collection", "kept"]
)


def warn_about(tallies: Sequence[SourceTally]) -> None:
    problems = [f"{tally.source.name} {tally.problem}" for tally in tallies if tally.problem]
    messages = [problem if problem.endswith("?") else f"{problem}." for problem in problems]
    for tally in tallies:
        messages += [f"{tally.source.name} {what}, {example}." for what, example in tally.notes.items()]
    if len(messages) > _MAX_WARNINGS:
        messages[_MAX_WARNINGS:] = [
            f"{len(messages) - _MAX_WARNINGS:,} more warnings are left out; the column `problem` has the serious ones."
        ]
    if rejected := sum(tally.counts["rejected"] for tally in tallies if tally.load is not None):
        were = "record was" if rejected == 1 else "records were"
        messages.append(f"{rejected:,} {were} rejected. `tweetlake rejects` shows each, with the reason.")
    has_notices = any(tally.progress.notices for tally in tallies)
    if not messages and has_notices and not any(tally.progress.posts for tally in tallies):
        messages.append("What was read holds no posts, only notices.")
    for message in messages:
        warnings.warn(message, LoadWarning, stacklevel=5)
