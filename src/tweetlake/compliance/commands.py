"""What `withdraw`, `drop` and `withdrawals` do."""

from collections.abc import Callable
from datetime import tzinfo

import pyarrow as pa
import pyarrow.compute as pc

from tweetlake.compliance import withdraw as erasing
from tweetlake.compliance.choosing import by_account, by_query
from tweetlake.compliance.finding import Found, Search, count_posts
from tweetlake.compliance.holders import holders, tell_backups
from tweetlake.errors import UsageError, check_choice
from tweetlake.query.open_lake import OpenLake
from tweetlake.query.snapshot import Snapshot
from tweetlake.query.syntax import parse
from tweetlake.runtime.arrays import with_column
from tweetlake.store.commits import check_segments_remain
from tweetlake.store.head import read_head
from tweetlake.store.tables import WITHDRAWALS
from tweetlake.write.transaction import open_transaction
from tweetlake.write.withdrawal_log import ACCOUNT, COLLECTION, POST, ROW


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
    if (head := read_head(lake.folder)).is_foreign:
        check_segments_remain(lake.folder, head.manifest)
    snapshot = lake.latest()
    search = Search(by_query(snapshot, parse(query), zone) if account is None else by_account(snapshot, str(account)))
    found = search.run(snapshot)
    if confirm:
        confirm(_summary(found, snapshot), found.erased)
    if dry_run:
        return _summary(found, snapshot)
    with open_transaction(lake.folder, lake.latest()) as transaction:
        done = _summary(search.run(transaction.snapshot), transaction.snapshot)
        erasing.withdraw(transaction, search, reason)
        tell_backups(transaction.snapshot)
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
    log = log.filter(pc.is_in(log["kind"], pa.array([POST, ROW, ACCOUNT, COLLECTION])))
    log = with_column(log, "kind", pc.if_else(pc.equal(log["kind"], ROW), POST, log["kind"]))
    return log.sort_by([(name, "ascending") for name in ("withdrawn_at", "kind", "id")])


def _summary(found: Found, snapshot: Snapshot) -> pa.Table:
    counts = {"posts": [count_posts(found.erased)], "carriers": [count_posts(found.carriers)]}
    names = {kind: pa.array([listed], pa.list_(pa.string())) for kind, listed in holders(found, snapshot).items()}
    return pa.table(counts | names)
