"""`links resolve`, `archive` and `pages`: choosing the links to check, and checking them."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass
from datetime import UTC
from itertools import count
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tweetlake.errors import UsageError
from tweetlake.links import wayback
from tweetlake.links.addresses import looks_private
from tweetlake.links.following import Followed, Follower, Limits
from tweetlake.links.network import NetworkWatch
from tweetlake.links.page_saving import PAGE_BYTES, Extractors, warc_record
from tweetlake.links.requests import Reply, open_session
from tweetlake.links.results import Results
from tweetlake.links.uses import Uses
from tweetlake.query.selected import Selected
from tweetlake.query.snapshot import Snapshot
from tweetlake.query.zones import from_microseconds
from tweetlake.runtime.arrays import NO_TIME, to_mask, whole
from tweetlake.store.link_tables import CAPTURES, LINKS, PAGES, known_about

# For each step: its table, the column that sums it up, and the values there that `retry` tries again.
_STEPS = {
    "resolve": (LINKS, "state", ["error", "timeout", "no-host", "blocked", "loop", "refused"]),
    "archive": (CAPTURES, "archived", ["unknown"]),
    "pages": (PAGES, "origin", ["none"]),
}
_WAYBACK_WORKERS = 8
# Pages wait in memory for their text to be extracted.
_OPEN_PAGES = 200
Link = dict[str, Any]


@dataclass(frozen=True)
class Options:
    sample: int | None = None
    seed: int = 0
    retry: bool = False
    deadline: float | None = None
    per_host: int = 2
    delay: float = 0.1
    allow_private: bool = False
    wayback: str = wayback.ROOT
    rate: float | None = None
    progress: Callable[[int, int], None] | None = None


def check_links(selected: Selected, step: str, options: Options) -> pa.Table:
    """Runs one step on the selected or sampled links.

    Returns how many links are in each state afterwards, and how many of each this run checked.
    """
    if not options.wayback.startswith(("http://", "https://")):
        raise UsageError(f"--wayback takes the root of a site, such as {wayback.ROOT}.")
    table, column, failures = _STEPS[step]
    uses = Uses(selected)
    codes = uses.sample(options.sample, options.seed)
    before = uses.known(table, column, codes=codes)[column]
    is_due = ~to_mask(before.is_valid()) | (to_mask(pc.is_in(before, pa.array(failures))) & options.retry)
    due = codes[is_due]
    links = {"url": uses.urls.take(due)}
    if step != "resolve":
        firsts = uses.first_times()[due]
        links["near"] = pa.array(firsts, mask=firsts == NO_TIME)
        for known in (
            uses.known(LINKS, "state", "chain", codes=due),
            uses.known(CAPTURES, "archived", "snapshot_url", codes=due),
        ):
            links |= dict(zip(known.column_names, known.columns, strict=True))
    done, progress = count(1), options.progress or (lambda done, total: None)
    with closing(
        Results(selected.snapshot, options.sample is not None, lambda: progress(next(done), len(due)))
    ) as results:
        _run({"resolve": _resolve, "archive": _archive, "pages": _pages}[step](pa.table(links), options, results))
    latest = Snapshot.latest(selected.snapshot.folder, selected.snapshot)
    after = whole(known_about(table, latest.folder, latest.manifest, uses.urls.take(codes), [column])[column])
    summary = (
        pa.table({column: after, "done": is_due.astype(np.int64)})
        .group_by(column)
        .aggregate([([], "count_all"), ("done", "sum")])
    )
    return summary.rename_columns([column, "links", "done"]).sort_by([("links", "descending"), (column, "ascending")])


def _run(work: Awaitable[None]) -> None:
    """Runs the work on a new thread, since a notebook already has an event loop on this one."""

    async def main() -> None:
        # Looking a host up takes a thread, and some take seconds.
        asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(128))
        try:
            await work
        except ExceptionGroup as errors:
            first: Exception = errors
            while isinstance(first, ExceptionGroup):
                first = first.exceptions[0]
            raise first from None

    with closing(asyncio.new_event_loop()) as loop, ThreadPoolExecutor(1) as thread:
        task = loop.create_task(main())
        try:
            thread.submit(loop.run_until_complete, task).result()
        finally:
            loop.call_soon_threadsafe(task.cancel)


async def _follow(
    urls: Iterable[str], options: Options, take: Callable[[Followed], Awaitable[None]], page_bytes: int = 0
) -> None:
    async with open_session(options.allow_private) as session:
        follower = Follower(
            session, Limits(options.deadline or (30 if page_bytes else 15), options.per_host, options.delay), page_bytes
        )
        watch = NetworkWatch(follower, take)
        await (follower.each(urls, watch, _OPEN_PAGES) if page_bytes else follower.each(urls, watch))
        await watch.settle()


async def _for_each(links: Iterable[Link], work: Callable[[Link], Awaitable[None]]) -> None:
    waiting = iter(links)

    async def worker() -> None:
        for link in waiting:
            await work(link)

    async with asyncio.TaskGroup() as tasks:
        for _ in range(_WAYBACK_WORKERS):
            tasks.create_task(worker())


async def _capture(service: wayback.Wayback, link: Link, options: Options) -> Link:
    is_private = link["state"] == "refused" or looks_private(link["url"])
    if is_private and not options.allow_private and not looks_private(options.wayback):
        problem = "it may be private, so it was not sent to the Wayback Machine"
        return {"url": link["url"], "archived": "unknown", "problem": problem}
    return await service.capture(
        link["url"], link["chain"], None if link["near"] is None else from_microseconds(link["near"], UTC)
    )


async def _resolve(links: pa.Table, options: Options, results: Results) -> None:
    async def take(followed: Followed) -> None:
        results.add(LINKS, followed.row)
        results.done()

    await _follow(links["url"].to_pylist(), options, take)


async def _archive(links: pa.Table, options: Options, results: Results) -> None:
    async def find(link: Link) -> None:
        results.add(CAPTURES, await _capture(service, link, options))
        results.done()

    # The user has named this host, so it may be a private one.
    async with open_session(allow_private=True) as session:
        service = wayback.Wayback(
            session, options.wayback, (options.rate or wayback.SEARCH_RATE, wayback.REPLAY_RATE), options.deadline or 60
        )
        await _for_each((link for batch in links.to_batches(1024) for link in batch.to_pylist()), find)


async def _pages(links: pa.Table, options: Options, results: Results) -> None:
    """Fetches the links' pages. Live ones come first, so that the Wayback Machine's slow pace holds none up."""
    left = {link["url"]: link for link in links.to_pylist()}

    async def keep(url: str, origin: str, reply: Reply, page_url: str) -> None:
        found = await extractors.extract(reply, page_url)
        results.add(PAGES, {"url": url, "origin": origin, "page_url": page_url, "record": warc_record(reply), **found})
        results.done()

    async def take(followed: Followed) -> None:
        link = left[followed.row["url"]]
        link["chain"] = followed.row["chain"]
        results.add(LINKS, followed.row)
        if followed.reply and followed.row["state"] == "live":
            await keep(left.pop(link["url"])["url"], "live", followed.reply, followed.reply.url)

    async def from_capture(link: Link) -> None:
        if link["archived"] in (None, "unknown"):
            results.add(CAPTURES, found := await _capture(service, link, options))
            link |= found
        problem = "it is not live, and has no known capture"
        try:
            if link["archived"] == "yes":
                reply = await service.replay(link["snapshot_url"], PAGE_BYTES)
                if 200 <= reply.status < 300:
                    return await keep(
                        link["url"], "capture", reply, link["snapshot_url"].partition("/web/")[2].partition("/")[2]
                    )
                problem = f"its capture answers {reply.status}"
        except (wayback.WaybackError, ValueError) as error:
            problem = str(error)
        results.add(PAGES, {"url": link["url"], "origin": "none", "problem": problem})
        return results.done()

    with closing(Extractors()) as extractors:
        await _follow(
            [url for url, link in left.items() if link["state"] not in ("gone", "home-page")], options, take, PAGE_BYTES
        )
        async with open_session(allow_private=True) as session:
            searches = options.rate or wayback.SEARCH_RATE
            rates = searches, searches * wayback.REPLAY_RATE / wayback.SEARCH_RATE
            service = wayback.Wayback(session, options.wayback, rates, options.deadline or 60)
            await _for_each(left.values(), from_capture)
