"""What `load`, `sync` and `follow` do: find the sources, run the load, and apply what the lake already knows."""

import os
import threading
from collections.abc import Callable
from datetime import UTC
from typing import Any

import pyarrow as pa

from tweetlake.errors import UsageError
from tweetlake.formats.read_options import ReadOptions
from tweetlake.ingest.load import Load, LoadStatus, Plan
from tweetlake.ingest.report import say_what_is_left_out
from tweetlake.query.open_lake import OpenLake
from tweetlake.query.select import select
from tweetlake.query.syntax import parse
from tweetlake.runtime.spark import Spark
from tweetlake.sources.files import find_collections
from tweetlake.sources.options import named_sources

Progress = Callable[[LoadStatus], None]


def plan_for(lake: OpenLake, collection: str | None, sources: Any, each: str | os.PathLike[str] | None) -> Plan:
    has_sources = not (isinstance(sources, tuple | list) and not sources)
    if each is not None and collection is None and not has_sources:
        return find_collections(each, lake.folder.root)
    if each is not None or collection is None:
        raise UsageError("Give a collection and its sources, or only a folder for --each.")
    return {collection: named_sources(sources, lake.folder.root)}


def load(
    lake: OpenLake,
    plan: Plan,
    options: ReadOptions,
    workers: int | None,
    progress: Progress | None,
    spark: Spark | None = None,
) -> pa.Table:
    report, snapshot = progress or _ignore, lake.latest_if_any()
    if spark:
        from tweetlake.ingest.spark_load import load_on_spark

        result = pa.concat_tables(
            load_on_spark(spark, lake.folder, collection, sources, options, report)
            for collection, sources in plan.items()
        )
    else:
        result = Load(lake.folder, plan, options, report, snapshot).run(workers)
    say_what_is_left_out(snapshot, lake.latest_if_any())
    return result


def sync(lake: OpenLake, url: str, move_to: str | None, workers: int | None, progress: Progress | None) -> pa.Table:
    from tweetlake.ingest.sync import sync

    return sync(
        url,
        move_to,
        lake.latest_if_any(),
        lambda collection, table: load(lake, {collection: [table]}, ReadOptions(), workers, progress),
    )


def follow(
    lake: OpenLake,
    collection: str,
    service: str,
    server: str | None,
    tag: str | None,
    match: str | None,
    stop: threading.Event | None,
    progress: Progress | None,
) -> pa.Table:
    from tweetlake.analysis.search import search
    from tweetlake.ingest.follow import REMEMBERED_STATUSES, live_source, status_aliases

    source = live_source(service, server, tag, stop := stop or threading.Event())
    snapshot = lake.latest_if_any()
    following = Load(lake.folder, {collection: [source]}, ReadOptions(), progress or _ignore, snapshot)
    aliases: dict[str, str] = {}
    if service == "mastodon" and snapshot:
        statuses = select(snapshot, query := parse("platform:mastodon"), UTC, None)
        for batch in search(statuses, query, "newest", REMEMBERED_STATUSES, ["id", "source", "raw"]):
            aliases = status_aliases(batch.to_pylist(), source.name) | aliases
    result = following.follow(stop, match, aliases)
    say_what_is_left_out(snapshot, lake.latest_if_any())
    return result


def _ignore(status: LoadStatus) -> None:
    pass
