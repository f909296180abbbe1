"""The HTTP service under wrk, against the bare server and DuckDB, and the building of an index."""

import re
import shutil
import subprocess
import sys
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import NamedTuple
from urllib.request import urlopen

import duckdb
import numpy as np

from benchmarks.inputs import SCALE, WORK
from benchmarks.loading import big_lake, big_posts
from benchmarks.measuring import TWEETLAKE, figure, goal, heading, median_seconds, run_command, size_of
from tests.serving import serving as serving_plainly
from tweetlake import Lake
from tweetlake.demo.vocabulary import COMMON_TAGS, COMMON_WORDS
from tweetlake.ranking.word_lists import word_lists
from tweetlake.store.folder import Folder
from tweetlake.store.manifest import Manifest
from tweetlake.text.topic_words import URL

PORT = 18461
SECONDS = 8
EVER = "time_start=0&time_end=2000000000"
# Sends the requests of a file in turn.
_SCRIPT = """
local requests, sent = {}, 0
init = function(arguments)
  for path in io.lines(arguments[1]) do requests[#requests + 1] = wrk.format("GET", path) end
end
request = function() sent = sent + 1; return requests[sent % #requests + 1] end
"""


class Load(NamedTuple):
    rate: float
    slowest_percent: str
    errors: int


@contextmanager
def running(*command: object) -> Iterator[None]:
    with subprocess.Popen(list(map(str, command)), stderr=subprocess.DEVNULL) as server:
        try:
            while server.poll() is None:
                try:
                    get(f"/q3?uid_start=0&uid_end=9999&{EVER}&n1=1&n2=1")
                    get("/q2?user_id=1000&type=both&phrase=&hashtag=")
                    break
                except OSError:
                    time.sleep(0.05)
            yield
        finally:
            server.terminate()


def serving():
    return running(TWEETLAKE, "serve", "--lake", big_lake(), "--port", PORT, "--team", "tweetlake")


def get(path: str) -> str:
    with urlopen(f"http://127.0.0.1:{PORT}{path}") as reply:
        return reply.read().decode()


def wrk(paths: list[str], connections: int, seconds: int = SECONDS) -> Load:
    (script := WORK / f"requests{paths[0][1:3]}.lua").write_text(_SCRIPT)
    script.with_suffix(".txt").write_text("\n".join(paths))
    command = ["wrk", "-t1", f"-c{connections}", f"-d{seconds}", "--timeout=30", "--latency", "-s", script]
    report = subprocess.check_output(
        [*command, f"http://127.0.0.1:{PORT}", "--", script.with_suffix(".txt")], text=True
    )
    errors = sum(map(int, re.findall(r"\d+", "".join(re.findall(r"(?:Socket errors|3xx responses):(.*)", report)))))
    return Load(float(re.search(r"Requests/sec: +(\S+)", report)[1]), re.search(r"99% +(\S+)", report)[1], errors)


class Requests:
    """A seeded source of requests that are all different."""

    def __init__(self) -> None:
        self._random = np.random.default_rng(1)
        lake = Lake(big_lake())
        self._authors = lake.sql("SELECT author_id::BIGINT AS a FROM posts WHERE lang = 'en' ORDER BY a")[
            "a"
        ].to_numpy()
        self._users = np.unique(self._authors)

    def ranges(self, posts: int, count: int) -> list[tuple[int, int]]:
        """Ranges of authors that hold from `posts` to a quarter more."""
        posts = min(posts, len(self._authors) // 2)
        starts = self._random.integers(len(self._authors) - posts, size=count * 3)
        low, high = self._authors[starts], self._authors[starts + posts]
        held = self._authors.searchsorted(high, "right") - self._authors.searchsorted(low)
        return list(zip(low[held < posts * 1.25].tolist(), high[held < posts * 1.25].tolist(), strict=True))[:count]

    def q3(self, posts: int, count: int) -> list[str]:
        ranges = enumerate(self.ranges(posts, count))
        return [f"/q3?uid_start={a}&uid_end={b}&time_start={n}&time_end=2000000000&n1=10&n2=10" for n, (a, b) in ranges]

    def q2(self, count: int) -> list[str]:
        choices = self._users, ["reply", "retweet", "both"], COMMON_WORDS, COMMON_TAGS
        picks = zip(*(self._random.choice(values, count).tolist() for values in choices), strict=True)
        return [f"/q2?user_id={user}&type={kind}&phrase={word}&hashtag={tag}" for user, kind, word, tag in picks]


def show(name: str, load: Load, health: Load) -> None:
    share = f"{load.rate / health.rate:.2%} of /health"
    figure(name, f"{load.rate:,.0f} a second, {share}, 99% within {load.slowest_percent}, {load.errors} errors")


def plain_start() -> None:
    heading("The service's first start on the big lake, without --team")
    shutil.rmtree(shards := big_lake() / "indexes/ranking", ignore_errors=True)
    started = time.perf_counter()
    with serving_plainly(big_lake()) as client:
        assert client.get("/api/count").status == 200
        figure("seconds until /api/count answers", f"{time.perf_counter() - started:.1f}")
        time.sleep(10)
        goal("bytes prepared ten seconds later", size_of(shards), 0, at_most=True)


def rates() -> None:
    heading("The service on the big lake, with wrk on the same cores")
    requests = Requests()
    shutil.rmtree(big_lake() / "indexes/ranking", ignore_errors=True)
    for name in ("first start", "a later start"):
        started = time.perf_counter()
        with serving():
            figure(f"seconds until /q2 and /q3 answer, {name}", f"{time.perf_counter() - started:.1f}")
    figure(
        "GB prepared, GB in the lake",
        f"{size_of(big_lake() / 'indexes/ranking') / 1e9:.2f}, {size_of(big_lake() / 'posts') / 1e9:.2f}",
    )
    with running(sys.executable, "-m", "benchmarks.bare_server", PORT):
        time.sleep(1)
        bare = wrk(["/health"], 64)
    with serving():
        wrk(requests.q2(1000), 16, 3)
        health = wrk(["/health"], 64)
        show("bare server", bare, health)
        show("/health", health, health)
        show("/q2", q2 := wrk(requests.q2(600_000), 64), health)
        q3 = {posts: wrk(requests.q3(posts, 150_000), 16) for posts in (100, 1000, 100_000)}
        for posts, load in q3.items():
            show(f"/q3, {posts:,} posts in range", load, health)
        everything = f"/q3?uid_start=0&uid_end=99999999999&{EVER}&n1=10&n2=10"
        figure("/q3, all posts in range: seconds", f"{median_seconds(lambda: get(everything)):.2f}")
        paths = [f"/api/top?field=hashtag&q={word}&limit=10" for word in COMMON_WORDS]
        show("/api/top for a common word", wrk(paths, 4), health)
        show("/api/count for a rare tag", wrk([f"/api/count?q=%23x{n}" for n in range(99_999)], 4), health)
        peer = duckdb_rate(requests)
    figure("DuckDB, two clients, 1,000 posts in range", f"{peer:,.0f} a second")
    goal("/health", health.rate, 32_000)
    goal("/health over the bare server", health.rate / bare.rate, 0.8)
    goal("/q2", q2.rate, 20_000)
    goal("/q3", q3[1000].rate, 3000)
    goal("/q3 over DuckDB", q3[1000].rate / peer, 20)


def duckdb_rate(requests: Requests) -> float:
    """Measures DuckDB's rate on the same requests.

    The table is in memory, sorted by author, with words split, stop words removed and impacts worked out.
    """
    stop = word_lists(Folder(big_lake()), Manifest()).stop.by_language["en"]
    database = duckdb.connect()
    database.execute("SET enable_progress_bar = false")
    database.execute(
        f"""CREATE TABLE t AS
        WITH split AS (
          SELECT author_id::BIGINT AS author, epoch(created_at)::BIGINT AS second, id::BIGINT AS id, text,
            likes + retweets + followers AS reach,
            regexp_extract_all(lower(regexp_replace(text, $url, '', 'g')), '[a-z0-9''-]*[a-z][a-z0-9''-]*') AS every
          FROM {big_posts()} WHERE lang = 'en')
        SELECT author, second, id, text, len(every) AS total,
          list_filter(every, lambda w: NOT list_contains($stop, w)) AS words,
          len(words) * reach AS impact FROM split ORDER BY author, second""",
        {"url": URL, "stop": stop},
    )
    statement = """
        WITH posts AS MATERIALIZED (FROM t WHERE author BETWEEN {} AND {} AND second BETWEEN 0 AND 2000000000),
        best AS MATERIALIZED (
          SELECT word, sum(ln(impact + 1) / total) * ln((SELECT count(*) FROM posts) / count(DISTINCT id)) AS score
          FROM (SELECT unnest(words) AS word, id, impact, total FROM posts)
          GROUP BY word ORDER BY score DESC, word LIMIT 10)
        SELECT impact, id, text, (SELECT list(word ORDER BY score DESC) FROM best) FROM posts
        WHERE list_has_any(words, (SELECT list(word) FROM best)) ORDER BY impact DESC, id DESC LIMIT 10"""
    ranges = requests.ranges(1000, 600)
    theirs = database.sql(statement.format(*ranges[0])).fetchall()
    ours = get("/q3?uid_start={}&uid_end={}".format(*ranges[0]) + f"&{EVER}&n1=10&n2=10").split("\n")
    assert [line.split("\t")[1] for line in ours[2:]] == [str(row[1]) for row in theirs]
    assert re.findall(r"(\S+):", ours[1]) == theirs[0][3]

    def client(share: list[tuple[int, int]]) -> None:
        cursor = database.cursor()
        for authors in share:
            cursor.execute(statement.format(*authors)).fetchall()

    with ThreadPoolExecutor(2) as pool:
        return len(ranges) / median_seconds(lambda: list(pool.map(client, [ranges[::2], ranges[1::2]])))


def mixed() -> None:
    seconds = max(5, int(300 * SCALE))
    heading(f"/health, /q2 and /q3 at once, for {seconds} s")
    requests = Requests()
    loads = {
        "/health": (["/health"], 24, 10_000),
        "/q2": (requests.q2(3_000_000), 8, 1500),
        "/q3": (requests.q3(1000, 900_000), 2, 500),
    }
    with serving(), ThreadPoolExecutor(3) as pool:
        time.sleep(2)
        results = dict(zip(loads, pool.map(lambda load: wrk(*load[:2], seconds), loads.values()), strict=True))
    for name, load in results.items():
        show(name, load, results["/health"])
        goal(name, load.rate, loads[name][2])


def user_index() -> None:
    heading("An index on a path into the source record, for the big lake")
    (definition := WORK / "index.toml").write_text(
        'name = "town"\nkey = "raw.user.location"\nfields = ["author", "followers"]'
    )
    run = run_command(TWEETLAKE, "index", "add", definition, "--lake", big_lake(), watch_memory=True)
    figure("index add", f"{run.seconds:.1f} s, {run.peak_bytes / 2**30:.2f} GiB")
    lake = Lake(big_lake())
    scan = median_seconds(lambda: lake.index_scan("town", key="/^N/", where={"followers": "1000.."}))
    figure("index scan by regex and range", f"{scan * 1000:.0f} ms")
    lake.index_drop("town")
