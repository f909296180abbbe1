"""What `withdraw`, `drop` and `withdrawals` do."""

from collections.abc import Callable
from datetime import tzinfo
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from tweetlake.compliance import withdraw as erasing
from tweetlake.errors import UsageError, check_choice
from tweetlake.query.open_lake import OpenLake
from tweetlake.query.select import select
from tweetlake.query.snapshot import Snapshot
from tweetlake.query.syntax import parse
from tweetlake.store.backups import backups_holding
from tweetlake.store.tables import WITHDRAWALS
from tweetlake.write.erasure import ACCOUNT, COLLECTION, POST, Erasure
from tweetlake.write.transaction import open_transaction


def withdraw(
    lake: OpenLake,
    query: str,
    account: str | int | None,
    reason: str | None,
    zone: tzinfo,
    dry_run: bool,
    confirm: Callable[[pa.Table, pa.Table], object] | None,
) -> pa.Table:
    if bool(query.strip()) == (account is not None):
        raise UsageError(
            "Give either a query or --account. An empty query is refused; to remove a collection, use `drop`."
        )
    snapshot, tree = lake.latest(), parse(query)
    if account is None:
        entries = erasing.entries_for_posts(select(snapshot, tree, zone, None, with_deleted=True), tree)
    else:
        entries = erasing.entries_for_account(snapshot, str(account))
    searched: dict[str, Any] = {}
    found = erasing.find(snapshot, erasure := Erasure(entries), searched)
    if confirm:
        confirm(_summary(found, snapshot), found.erased)
    if dry_run:
        return _summary(found, snapshot)
    with open_transaction(lake.folder, lake.latest()) as transaction:
        found = erasing.find(transaction.snapshot, erasure, searched)
        # An id that is nowhere in the lake is likely mistyped, and must not bar some other post for good.
        entries = entries if found.segments or account is not None else []
        erased = ((POST, post_id) for post_id in found.erased["id"].to_pylist())
        done = _summary(found, transaction.snapshot)
        erasing.withdraw(transaction, erasing.log_of([*entries, *erased], reason), found)
    return done


def drop(lake: OpenLake, collection: str, reason: str | None, dry_run: bool) -> pa.Table:
    check_choice("collection", collection, (manifest := lake.latest().manifest).collections)
    posts = sum(segment.posts for segment in manifest.segments.values() if segment.collection == collection)
    if not dry_run:
        with open_transaction(lake.folder, lake.latest()) as transaction:
            erasing.drop(transaction, collection, reason)
    return pa.table({"posts": [posts]})


def withdrawals(snapshot: Snapshot) -> pa.Table:
    log = WITHDRAWALS.read(snapshot.folder, WITHDRAWALS.files(snapshot.manifest))
    log = log.filter(pc.is_in(log["kind"], pa.array([POST, ACCOUNT, COLLECTION])))
    return log.sort_by([(name, "ascending") for name in ("withdrawn_at", "kind", "id")])


def _summary(found: erasing.Found, snapshot: Snapshot) -> pa.Table:
    loads = [*found.erased["load"].unique().to_pylist(), *found.carriers["load"].unique().to_pylist()]
    backups = [*backups_holding(snapshot.folder, min(loads))] if loads else []
    holders = {"sources": [], "backups": backups} | erasing.sources_of(found, snapshot)
    counts = {"posts": [len(found.erased["id"].unique())], "carriers": [len(found.carriers["id"].unique())]}
    return pa.table(counts | {kind: pa.array([names], pa.list_(pa.string())) for kind, names in holders.items()})
