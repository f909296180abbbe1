"""What else holds withdrawn posts: source files, archive databases and backups."""

import json
import warnings
from collections.abc import Iterator
from pathlib import PurePosixPath

import pyarrow as pa
import pyarrow.compute as pc

from tweetlake.compliance.finding import Found
from tweetlake.errors import LoadWarning, TweetlakeError
from tweetlake.query.snapshot import Snapshot
from tweetlake.store.backups import known_backups
from tweetlake.store.tables import HISTORY, LEDGER

_ORIGIN = ["collection", "load", "source"]


def holders(found: Found, snapshot: Snapshot) -> dict[str, list[str]]:
    """Those that hold the copies, and the sources that may, since an equal capture leaves only a count."""
    ledger = LEDGER.read(snapshot.folder, LEDGER.files(snapshot.manifest), [*_ORIGIN, "duplicates"])
    files = set(ledger["source"].to_pylist())
    copies = pa.concat_tables([found.erased.select(_ORIGIN), found.carriers.select(_ORIGIN)])
    # A member of an archive is named after it.
    sure = {
        next((file for file in (name, *map(str, PurePosixPath(name).parents)) if file in files), name)
        for name in copies["source"].unique().to_pylist()
    }
    doubling = ledger.filter((pc.field("duplicates") > 0) & pc.field("collection").isin(copies["collection"].unique()))
    possible = set(doubling["source"].to_pylist()) - sure
    return {
        "sources": sorted(sure),
        "backups": list(_backups(snapshot, pc.min(copies["load"]).as_py())),
        "possible_sources": sorted(possible),
        "archives": sorted(set(_archives(snapshot, ledger, sure | possible))),
    }


def tell_backups(snapshot: Snapshot) -> None:
    """Writes the lake's withdrawals to the log of each backup. One that is not at hand gets them at its next backup."""
    for location, backup, _ in known_backups(snapshot.folder):
        try:
            if backup:
                backup.log_withdrawals(snapshot.folder, snapshot.manifest)
        except (TweetlakeError, OSError) as error:
            message = f"{location} could not be told ({error}). Until the next backup, a restore brings the posts back."
            warnings.warn(message, LoadWarning, stacklevel=2)


def _backups(snapshot: Snapshot, first_load: int | None) -> Iterator[str]:
    for location, backup, points in known_backups(snapshot.folder):
        numbers = [str(point.number) for point in points if first_load and point.manifest.last_step >= first_load]
        if not backup:
            yield f"{location} (not at hand)"
        elif numbers:
            yield f"{location} ({'points' if len(numbers) > 1 else 'point'} {', '.join(numbers)})"


def _archives(snapshot: Snapshot, ledger: pa.Table, sources: set[str]) -> Iterator[str]:
    """The databases that `sync --move-to` moved these sources' rows to. The history has them without passwords."""
    steps = HISTORY.read(snapshot.folder, HISTORY.files(snapshot.manifest), ["number", "command", "options"])
    loads = ledger["load"].filter(pc.is_in(ledger["source"], pa.array(sources, pa.string())))
    syncs = steps.filter((pc.field("command") == "sync") & pc.field("number").isin(loads.unique()))
    yield from filter(None, (json.loads(options).get("move_to") for options in syncs["options"].unique().to_pylist()))
