"""What a load tells its caller: the columns of its result, and its warnings."""

import warnings
from collections.abc import Sequence

import pyarrow as pa

from tweetlake.analysis.holdings import LOAD_COLUMNS
from tweetlake.changes.ledger import Account
from tweetlake.errors import LoadWarning

_MAX_WARNINGS = 10
_TEXT_COLUMNS = ("source", "format", "problem", "columns", "collection")
RESULT = pa.schema(
    (name, pa.string() if name in _TEXT_COLUMNS else pa.int64())
    for name in [*LOAD_COLUMNS, "skipped", "problem", "columns", "collection"]
)


def warn_about(accounts: Sequence[Account]) -> None:
    messages = [
        f"{account.source.name} {account.problem}" + "." * (account.problem[-1] != "?")
        for account in accounts
        if account.problem
    ]
    for account in accounts:
        messages += [f"{account.source.name} {what}, {example}." for what, example in account.notes.items()]
        if account.doubt_on_duplicates and account.counts["duplicates"]:
            messages.append(f"{account.source.name} {account.doubt_on_duplicates}.")
    if len(messages) > _MAX_WARNINGS:
        messages[_MAX_WARNINGS:] = [
            f"{len(messages) - _MAX_WARNINGS:,} more warnings are left out; the column `problem` has the serious ones."
        ]
    if rejected := sum(account.counts["rejected"] for account in accounts if account.load is not None):
        were = "record was" if rejected == 1 else "records were"
        messages.append(f"{rejected:,} {were} rejected. `tweetlake rejects` shows each, with the reason.")
    has_notices = any(account.progress.notices for account in accounts)
    if not messages and has_notices and not any(account.progress.posts for account in accounts):
        messages.append("What was read holds no posts, only notices.")
    for message in messages:
        warnings.warn(message, LoadWarning, stacklevel=5)
