"""What a load tells its caller: the columns of its result, and its warnings."""

import logging
import warnings
from collections.abc import Sequence

import pyarrow as pa
import pyarrow.compute as pc

from tweetlake.analysis.holdings import LOAD_COLUMNS
from tweetlake.analysis.left_out import left_out
from tweetlake.errors import LoadWarning
from tweetlake.ingest.ledger import SourceTally
from tweetlake.model.notices import CONCEALING
from tweetlake.query.matchers import AllOf, HasKey
from tweetlake.query.plan import having
from tweetlake.query.selected import Selected
from tweetlake.query.snapshot import Snapshot
from tweetlake.query.values import between
from tweetlake.store.manifest import Manifest
from tweetlake.store.tables import MARKS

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


def say_what_is_left_out(before: Snapshot | None, after: Snapshot | None) -> None:
    """Logs how many posts are deleted, private or hidden, if a load has added to them."""
    if not after or not _has_concealed_more(before.manifest if before else Manifest(), after):
        return
    if counts := {kind: posts.size for kind, posts in left_out(after, None).items() if posts.size}:
        numbers = ", ".join(f"{count:,} {kind}" for kind, count in counts.items())
        terms = " or ".join(f"is:{kind}" for kind in counts)
        logging.getLogger("tweetlake").warning(
            f"Posts that the lake keeps but leaves out: {numbers}. A query shows them with {terms}."
        )


def _has_concealed_more(before: Manifest, after: Snapshot) -> bool:
    """Looks only at what the load wrote, since counting takes time in step with all marks."""
    files = [file for file in MARKS.files(after.manifest) if file not in MARKS.files(before)]
    marks = MARKS.read(after.folder, files, ["kind", "load", "sequence"])
    is_new = (pc.field("load") > before.last_step) | (pc.field("sequence") >= before.next_sequence)
    new_and_private = AllOf([having("is:private"), HasKey("load", between(before.last_step + 1, None))])
    return bool(
        len(marks.filter(is_new & pc.field("kind").isin(CONCEALING)))
        or Selected.every_row(after).narrowed(new_and_private).size
    )
