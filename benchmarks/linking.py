"""Resolving links against minet, the link report against DuckDB, and the accuracy of pages' dates."""

import heapq
import json
import os
import shutil
import subprocess
import sys
from collections import Counter
from random import Random

import duckdb

from benchmarks.inputs import DATA, SCALE, WORK
from benchmarks.loading import big_lake, big_posts
from benchmarks.measuring import TWEETLAKE, figure, goal, heading, median_seconds, run_command
from benchmarks.mock_web import HOSTS
from tweetlake import Lake

PORT, DEADLINE = 18462, 2


def _floor(urls: list[str], per_host: int, delay: float) -> float:
    """The time for the slowest host, if its links go in order and cost the client nothing."""

    def for_host(host_urls: list[str]) -> float:
        free_at, next_start = [0.0] * per_host, 0.0
        for url in host_urls:
            start = max(heapq.heappop(free_at), next_start)
            heapq.heappush(free_at, start + (DEADLINE if "/hang" in url else 0.05))
            next_start = start + delay
        return max(free_at)

    return max(for_host(urls[first :: len(HOSTS)]) for first in range(len(HOSTS)))


def resolve() -> None:
    count, random = int(20_000 * SCALE), Random(1)
    heading(f"{count:,} links over {len(HOSTS)} hosts that answer in 50 ms; 2% hang until the deadline of {DEADLINE} s")
    urls = [
        f"http://{HOSTS[n % len(HOSTS)]}:{PORT}/{'hang' if random.random() < 0.02 else 'page'}/{n}"
        for n in range(count)
    ]
    (listed := WORK / "links.csv").write_text("\n".join(["url", *urls]))
    posts = (
        {"id_str": str(n), "text": "x", "entities": {"urls": [{"expanded_url": url}]}} for n, url in enumerate(urls)
    )
    (source := WORK / "links.jsonl").write_text("\n".join(map(json.dumps, posts)))
    with subprocess.Popen([sys.executable, "-m", "benchmarks.mock_web", str(PORT)], stdout=subprocess.PIPE) as web:
        web.stdout.readline()
        try:
            for per_host, delay in ((2, 0.1), (4, 0)):
                shutil.rmtree(lake := WORK / "lake-links", ignore_errors=True)
                Lake(lake).load("links", source)
                limits = "--deadline", DEADLINE, "--per-host", per_host, "--delay", delay
                ours = run_command(TWEETLAKE, "links", "resolve", "--allow-private", *limits, "--lake", lake).seconds
                hanging = sum("/hang" in url for url in urls)
                assert Counter(Lake(lake).select().links.list()["state"].to_pylist()) == {
                    "live": count - hanging,
                    "timeout": hanging,
                }
                figure(f"{per_host} at once for each host, {delay} s apart: tweetlake", f"{ours:.1f} s")
                figure("the least that these limits allow", f"{_floor(urls, per_host, delay):.1f} s")
                if not (minet := os.environ.get("MINET")):
                    figure("minet skipped", "set MINET to its command")
                    continue
                limits = "--timeout", DEADLINE, "--domain-parallelism", per_host, "--throttle", delay
                command = minet, "resolve", "url", "-i", listed, "-o", WORK / "minet.csv", "--silent", *limits
                peer = {threads: run_command(*command, "--threads", threads).seconds for threads in (100, 400)}
                figure("minet with 100 and 400 threads", " and ".join(f"{seconds:.1f} s" for seconds in peer.values()))
                goal("times faster", min(peer.values()) / ours, 2)
        finally:
            web.kill()


# The tables that need no network, in total, by year and by collection.
_GROUPS = "GROUP BY GROUPING SETS (({0}), (year, {0}), (collection, {0}))"
_TOP = "QUALIFY row_number() OVER (PARTITION BY year, collection ORDER BY {} DESC, {}) <= 10"
_TABLES = [
    "CREATE OR REPLACE TEMP TABLE p AS SELECT year(created_at) AS year, collection, urls, retweet_of_id IS NOT NULL "
    "AS rt FROM posts",
    "SELECT year, collection, least(len(urls), 5) AS size, count(*) FROM p " + _GROUPS.format("size"),
    "CREATE OR REPLACE TEMP TABLE u AS SELECT year, collection, url, count(*) AS uses, count_if(rt) AS retweets "
    "FROM (SELECT year, collection, rt, unnest(urls) AS url FROM p) " + _GROUPS.format("url"),
    "SELECT year, collection, count(*), sum(uses), count_if(lower(url) LIKE '%bench%'), "
    "sum(uses * (lower(url) LIKE '%bench%')::INT) FROM u GROUP BY ALL",
    *(f"FROM u {_TOP.format(column, 'url')}" for column in ("uses", "retweets")),
    "CREATE OR REPLACE TEMP TABLE d AS SELECT year, collection, split_part(url, '/', 3) AS domain, "
    "sum(uses) AS uses, count(*) AS urls, sum(retweets) AS retweets FROM u GROUP BY ALL",
    *(f"FROM d {_TOP.format(column, 'domain')}" for column in ("uses", "urls", "retweets")),
]


def report() -> None:
    heading("The link report for the big lake")
    database = duckdb.connect()
    database.execute(f"SET enable_progress_bar = false; SET TimeZone = 'UTC'; CREATE VIEW posts AS FROM {big_posts()}")
    peer = median_seconds(lambda: [database.execute(statement).fetchall() for statement in _TABLES], budget=10)
    command = TWEETLAKE, "links", "report", "-o", WORK / "report.html", "--lake", big_lake()
    ours = median_seconds(lambda: run_command(*command), budget=10)
    figure("tweetlake as a whole command, DuckDB", f"{ours:.2f} s, {peer:.2f} s")
    goal("ratio", ours / peer, 1, at_most=True)


def dates() -> None:
    from tweetlake.links.extraction import extract

    heading("The publication dates of real news pages")
    if not DATA:
        return figure("skipped", "set TWEETLAKE_DATA")
    outcomes = Counter()
    for name, about in json.loads((DATA / "news-html/dates.json").read_text()).items():
        found = extract((DATA / "news-html" / name).read_bytes(), "text/html", about["url"]).get("published_at")
        outcomes["none" if found is None else "right" if str(found) == about["date"] else "wrong"] += 1
    return figure("pages", ", ".join(f"{count} {outcome}" for outcome, count in outcomes.most_common()))
