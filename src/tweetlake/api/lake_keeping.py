"""The methods of a lake that keep it whole, and that erase."""

from collections.abc import Callable
from typing import Any

import pyarrow as pa

from tweetlake.api.lake_base import LakeBase, PathName
from tweetlake.errors import UsageError, check_choice
from tweetlake.query.select import select
from tweetlake.query.snapshot import Snapshot
from tweetlake.query.syntax import parse
from tweetlake.query.zones import zone_named


class Keeping(LakeBase):
    def check(self, *, repair: bool = False, from_: PathName | None = None) -> pa.Table:
        """`file, problem, holds, repaired`: no rows if all is well.

        `from_` names a backup to fetch damaged files from.
        """
        from tweetlake.maintenance.backup import Backup
        from tweetlake.maintenance.check import check

        return check(self._folder, repair, None if from_ is None else Backup.named(from_))

    def backup(self, dest: PathName, *, keep: int | None = None, verify: bool = False) -> pa.Table:
        """Adds a point to the backup at `dest`.

        `keep` prunes all but that many, and `verify` checks its older files too.
        """
        from tweetlake.maintenance.backup import Backup

        if keep is not None and keep < 1:
            raise UsageError("A backup keeps at least one point.")
        return Backup.named(dest).add(self._folder, keep, verify)

    def restore(self, backup: PathName, *, point: int | None = None, list: bool = False) -> pa.Table:
        """Makes this lake from a backup's point, by default the latest.

        Returns the points, and with `list` only that.
        """
        from tweetlake.maintenance.backup import Backup

        found = Backup.named(backup)
        if list:
            return found.described(found.points())
        from tweetlake.maintenance.restore import restore

        return restore(found, point, self._folder)

    def withdraw(
        self,
        query: str = "",
        *,
        account: str | int | None = None,
        reason: str | None = None,
        tz: str | None = None,
        dry_run: bool = False,
        confirm: Callable[[pa.Table, pa.Table], object] | None = None,
    ) -> pa.Table:
        """Erases the posts that match, or an account's, for good. Returns `posts, carriers, sources, backups`.

        `carriers` counts the posts that stay but lose a copy, and the last two name what still holds them, as
        `possible_sources` may. It does not ask: `confirm` first gets that result and the posts, and raises to stop.
        """
        from tweetlake.compliance import withdraw as erasing
        from tweetlake.maintenance.backup import backups_holding
        from tweetlake.write.erasure import POST, Erasure
        from tweetlake.write.transaction import open_transaction

        if bool(query.strip()) == (account is not None):
            raise UsageError(
                "Give either a query or --account. An empty query is refused; to remove a collection, use `drop`."
            )
        snapshot = self._latest()
        if account is None:
            entries = erasing.entries_for_posts(
                select(snapshot, parse(query), zone_named(tz), None, with_deleted=True), parse(query)
            )
        else:
            entries = erasing.entries_for_account(snapshot, str(account))

        def summary(found: erasing.Found, snapshot: Snapshot) -> pa.Table:
            loads = [*found.erased["load"].unique().to_pylist(), *found.carriers["load"].unique().to_pylist()]
            backups = [*backups_holding(self._folder, min(loads))] if loads else []
            texts = {"sources": [], "backups": backups} | erasing.sources_of(found, snapshot)
            counts = {"posts": [len(found.erased["id"].unique())], "carriers": [len(found.carriers["id"].unique())]}
            return pa.table(counts | {name: pa.array([own], pa.list_(pa.string())) for name, own in texts.items()})

        searched: dict[str, Any] = {}
        found = erasing.find(snapshot, erasure := Erasure(entries), searched)
        if confirm:
            confirm(summary(found, snapshot), found.erased)
        if dry_run:
            return summary(found, snapshot)
        with open_transaction(self._folder, self._latest()) as transaction:
            found = erasing.find(transaction.snapshot, erasure, searched)
            # An id that is nowhere in the lake is likely mistyped, and must not bar some other post for good.
            entries = entries if found.segments or account is not None else []
            erased = ((POST, post_id) for post_id in found.erased["id"].to_pylist())
            done = summary(found, transaction.snapshot)
            erasing.withdraw(transaction, erasing.log_of([*entries, *erased], reason), found)
        return done

    def drop(self, collection: str, *, reason: str | None = None, dry_run: bool = False) -> pa.Table:
        """Erases a collection, with its hidden posts and its part of the ledger. Returns `posts`."""
        from tweetlake.compliance.withdraw import drop
        from tweetlake.write.transaction import open_transaction

        check_choice("collection", collection, (manifest := self._latest().manifest).collections)
        posts = sum(segment.posts for segment in manifest.segments.values() if segment.collection == collection)
        if not dry_run:
            with open_transaction(self._folder, self._latest()) as transaction:
                drop(transaction, collection, reason)
        return pa.table({"posts": [posts]})

    def withdrawals(self, *, limit: int | None = None) -> pa.Table:
        """`id, kind, withdrawn_at, reason`: each post, account and collection that was erased."""
        import pyarrow.compute as pc

        from tweetlake.store.tables import WITHDRAWALS

        log = WITHDRAWALS.read(self._folder, WITHDRAWALS.files(self._latest().manifest))
        log = log.filter(pc.is_in(log["kind"], pa.array(["post", "account", "collection"])))
        return log.sort_by([(name, "ascending") for name in ("withdrawn_at", "kind", "id")]).slice(0, limit)
