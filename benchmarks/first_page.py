"""The first page of a search, before and after the segments have row copies, against DuckDB."""

import shutil
import statistics
import subprocess
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from http.client import HTTPConnection
from pathlib import Path
from urllib.parse import urlencode

from deltalake import DeltaTable

from benchmarks.asking import duckdb_with, has_tag, has_words, page_sql
from benchmarks.inputs import MILLION, WORK, full_size
from benchmarks.loading import big_lake
from benchmarks.measuring import TWEETLAKE, figure, goal, heading, median_seconds, run_command, size_of
from benchmarks.serving import PORT
from tweetlake import Lake
from tweetlake.model.post import SHOWN
from tweetlake.query.copying import copier
from tweetlake.store.folder import Folder
from tweetlake.store.head import read_head
from tweetlake.store.row_copies import write_copy

_QUERIES = 8


def on_many_posts() -> None:
    _first_pages(path := big_lake(), "made-up posts")
    shutil.rmtree(Folder(path).row_copies)


def on_full_size_tweets() -> None:
    sources = full_size(MILLION, 4)
    shutil.rmtree(path := WORK / "lake-first-page", ignore_errors=True)
    run_command(TWEETLAKE, "load", "c", *sources, "--lake", path)
    before = size_of(path)
    _first_pages(path, "full-size tweets")
    ratios = (size / size_of(*sources) for size in (before, size_of(path)))
    figure("lake size over gzip size: as loaded, with every copy", "{:.2f}, {:.2f}".format(*ratios))
    shutil.rmtree(path)


def _first_pages(path: Path, about: str) -> None:
    lake, folder = Lake(path), Folder(path)
    heading(f"The first 20 of {len(lake.select()):,} {about}: median milliseconds of queries that are each asked once")
    copier().wait()
    shutil.rmtree(folder.row_copies, ignore_errors=True)
    kinds, files = _queries(lake), DeltaTable(path / "posts").file_uris()
    command = [TWEETLAKE, "search", next(iter(kinds["rare tag"])), "--limit", 20, "--lake", path]
    command_before = statistics.median(run_command(*command).seconds for _ in range(5))

    def page(query: str) -> list[str]:
        return lake.select(query).search(limit=20)["id"].to_pylist()

    # Two pages of a process cause no copy.
    uncopied = [_median_ms(page, list(kinds[kind])[:1]) for kind in ("common tag", "rare tag")]
    started, size = time.perf_counter(), size_of(path)
    for segment in read_head(folder).manifest.segments:
        write_copy(folder, segment)
    seconds, added = time.perf_counter() - started, size_of(folder.row_copies)
    figure("a process's second page, without copies", f"{uncopied[1]:.0f}")
    figure("copying every segment, on one core", f"{seconds:.1f} s, {added / 1e9:.2f} GB beside {size / 1e9:.2f} GB")
    command_after = statistics.median(run_command(*command).seconds for _ in range(5))
    figure("a whole command without copies, and with", f"{command_before * 1e3:.0f}, {command_after * 1e3:.0f}")

    ours = {kind: _median_ms(page, list(queries)) for kind, queries in kinds.items()}
    with _connected(path) as connection:

        def served(query: str) -> bytes:
            connection.request("GET", f"/api/search?{urlencode({'q': query, 'limit': 20})}")
            reply = connection.getresponse()
            assert reply.status == 200
            return reply.read()

        # The server's workers start and import on their first requests.
        _median_ms(served, [""] * 20)
        over_http = {kind: _median_ms(served, list(queries)) for kind, queries in kinds.items()}
    parquet = duckdb_with(f"CREATE VIEW posts AS SELECT {', '.join(SHOWN)} FROM read_parquet({files})")
    print(f"{'':<16}{'Python':>10}{'HTTP':>10}{'DuckDB':>10}{'times':>8}")
    ratios = []
    for kind, queries in kinds.items():
        query, condition = next(iter(queries.items()))
        sql = page_sql(condition)
        assert page(query) == parquet.sql(sql).to_arrow_table()["id"].to_pylist(), query
        theirs = median_seconds(lambda sql=sql: parquet.sql(sql).to_arrow_table(), runs=3) * 1e3
        ratios.append(theirs / ours[kind])
        print(f"{kind:<16}{ours[kind]:>10.1f}{over_http[kind]:>10.1f}{theirs:>10.0f}{ratios[-1]:>8.0f}", flush=True)
    goal("milliseconds through Python, geometric mean", statistics.geometric_mean(ours.values()), 3, at_most=True)
    goal("milliseconds through HTTP, geometric mean", statistics.geometric_mean(over_http.values()), 3, at_most=True)
    goal("times faster than DuckDB, geometric mean", statistics.geometric_mean(ratios), 30)


@contextmanager
def _connected(path: Path) -> Iterator[HTTPConnection]:
    command = [TWEETLAKE, "serve", "--lake", path, "--port", str(PORT)]
    with (
        subprocess.Popen(command, stderr=subprocess.DEVNULL) as server,
        closing(HTTPConnection("127.0.0.1", PORT)) as connection,
    ):
        try:
            while connection.sock is None:
                assert server.poll() is None
                time.sleep(0.1)
                with suppress(ConnectionError):
                    connection.connect()
            yield connection
        finally:
            server.terminate()


def _queries(lake: Lake) -> dict[str, dict[str, str]]:
    """For each kind, queries with their conditions in SQL. The rare ones are from around the 2,000th value."""
    kinds = {}
    for field, name, prefix, condition in (("hashtag", "tag", "#", has_tag), ("word", "word", "", has_words)):
        values = lake.select().top(field, limit=2000).column(0).to_pylist()
        values = [value for value in values if value.isascii() and value.isalpha()]
        for how, chosen in (("common", values[:_QUERIES]), ("rare", values[-_QUERIES:])):
            kinds[f"{how} {name}"] = {prefix + value: condition(value) for value in chosen}
    return kinds


def _median_ms(ask: Callable[[str], object], queries: Sequence[str]) -> float:
    return statistics.median(median_seconds(lambda query=query: ask(query), runs=1) for query in queries) * 1e3
