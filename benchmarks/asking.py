"""Questions on ten million posts, against DuckDB and tantivy."""

import shutil
import statistics
import sys
import time
from collections.abc import Callable
from typing import NamedTuple

import duckdb
import pyarrow as pa
import tantivy
from deltalake import DeltaTable

from benchmarks.inputs import MILLION, WORK
from benchmarks.loading import big_lake, big_sources
from benchmarks.measuring import TWEETLAKE, figure, goal, heading, median_seconds, run_command
from benchmarks.peer_load import write_index
from tweetlake import Lake
from tweetlake.demo.vocabulary import invented_word
from tweetlake.model.post import SHOWN
from tweetlake.query.copying import PAGES_BEFORE_COPY, copier
from tweetlake.store.folder import Folder

# The source files as the few columns that the questions need. DuckDB reads no other fields.
_FROM_SOURCE = """CREATE VIEW posts AS
    SELECT id_str AS id, strptime(created_at, '%a %b %d %H:%M:%S +0000 %Y') AS created_at, "user".screen_name AS author,
        coalesce('RT @' || retweeted_status."user".screen_name || ': ' || retweeted_status.text, text) AS text,
        [h.text FOR h IN coalesce(retweeted_status.entities.hashtags, entities.hashtags, [])] AS hashtags
    FROM read_ndjson({files}, columns = {{
        id_str: 'VARCHAR', created_at: 'VARCHAR', text: 'VARCHAR', "user": 'STRUCT(screen_name VARCHAR)',
        entities: 'STRUCT(hashtags STRUCT(text VARCHAR)[])',
        retweeted_status:
            'STRUCT(text VARCHAR, "user" STRUCT(screen_name VARCHAR), entities STRUCT(hashtags STRUCT(text VARCHAR)[]))'
    }})"""
_TAGS = "list_distinct([lower(h) FOR h IN hashtags])"


class Question(NamedTuple):
    name: str
    ask: Callable[[Lake], pa.Table]
    sql: str
    # The same for tantivy: a query, and whether a page is wanted. None where it has no such question.
    search: tuple[str, bool] | None = None


def has_tag(tag: str) -> str:
    return f"list_contains([lower(h) FOR h IN hashtags], '{tag}')"


def has_words(words: str) -> str:
    return rf"regexp_matches(text, '(?i)\b{words.replace(' ', '[^a-z0-9_]+')}\b')"


def _count(name: str, query: str, condition: str, search: str) -> Question:
    return Question(
        name, lambda lake: lake.select(query).count(), f"SELECT count(*) FROM posts WHERE {condition}", (search, False)
    )


def _timeline(name: str, query: str, condition: str) -> Question:
    # Counting whole days of epoch time is much quicker for DuckDB than casting a zoned time to a date.
    days = f"SELECT epoch_us(created_at) // 86400000000 AS day, count(*) AS n FROM posts WHERE {condition} GROUP BY 1"
    sql = f"SELECT (DATE '1970-01-01' + day::INTEGER)::VARCHAR, n FROM ({days}) ORDER BY 1"
    return Question(name, lambda lake: lake.select(query).count(by="day"), sql)


def _top(name: str, field: str, values: str, query: str, condition: str) -> Question:
    keys = f"SELECT {values} AS v FROM posts WHERE {condition}"
    sql = f"SELECT v, count(*) FROM ({keys}) GROUP BY v ORDER BY 2 DESC, 1 LIMIT 20"
    return Question(name, lambda lake: lake.select(query).top(field, limit=20), sql)


def page_sql(condition: str) -> str:
    return f"SELECT * FROM posts WHERE {condition} ORDER BY created_at DESC, id DESC LIMIT 20"


def _page(name: str, query: str, condition: str, search: str) -> Question:
    return Question(name, lambda lake: lake.select(query).search(limit=20), page_sql(condition), (search, True))


def _related(name: str, tag: str) -> Question:
    sql = f"""WITH totals AS (
            SELECT tag, count(*) AS total, count(*) FILTER (hit) AS together
            FROM (SELECT unnest(tags) AS tag, list_contains(tags, '{tag}') AS hit
                FROM (SELECT {_TAGS} AS tags FROM posts))
            GROUP BY tag)
        SELECT tag, together, together / (total + (SELECT total FROM totals WHERE tag = '{tag}') - together) AS jaccard
        FROM totals WHERE tag <> '{tag}' AND jaccard >= 0.005 ORDER BY jaccard DESC, tag"""
    return Question(name, lambda lake: lake.select().related(tag), sql)


def questions() -> list[Question]:
    found = [
        _timeline("timeline, all posts", "", "true"),
        _top("top hashtags, all posts", "hashtag", f"unnest({_TAGS})", "", "true"),
    ]
    rare = invented_word(2000), invented_word(20_000), f"the {invented_word(3000)}"
    for how, (tag, word, phrase) in {"common": ("storm", "the", "storm surge"), "rare": rare}.items():
        found += [
            _count(f"count, {how} tag", f"#{tag}", has_tag(tag), f"tags:{tag}"),
            _timeline(f"timeline, {how} tag", f"#{tag}", has_tag(tag)),
            _top(f"top authors, {how} tag", "author", "lower(author)", f"#{tag}", has_tag(tag)),
            _page(f"first page, {how} tag", f"#{tag}", has_tag(tag), f"tags:{tag}"),
            _count(f"count, {how} word", word, has_words(word), f"text:{word}"),
            _page(f"first page, {how} word", word, has_words(word), f"text:{word}"),
            _count(f"count, {how} phrase", f'"{phrase}"', has_words(phrase), f'text:"{phrase}"'),
            _related(f"related, {how} tag", tag),
        ]
    return found


def _essence(table: pa.Table) -> list[tuple]:
    """What both sides must agree on: a page's ids, or the first two columns without empty periods."""
    if "id" in table.column_names:
        return table["id"].to_pylist()
    return [row for row in zip(*(column.to_pylist() for column in table.columns[:2]), strict=True) if row[-1]]


def duckdb_with(view: str) -> duckdb.DuckDBPyConnection:
    connection = duckdb.connect()
    connection.execute("SET TimeZone = 'UTC'; SET parquet_metadata_cache = true; SET enable_progress_bar = false")
    connection.execute(view)
    return connection


def _tantivy(files: list[str]) -> Callable[[str, bool], object]:
    if not (folder := WORK / f"tantivy-{10 * MILLION}").exists():
        write_index(files, folder, with_times=True)
    index = tantivy.Index.open(str(folder))
    searcher = index.searcher()

    def search(query: str, page: bool) -> object:
        if not page:
            return searcher.search(index.parse_query(query), 1, count=True).count
        hits = searcher.search(index.parse_query(query), 20, count=False, order_by_field="time").hits
        return [searcher.doc(address) for _, address in hits]

    return search


def ask(scan_sources: bool = True) -> None:
    path = big_lake()
    lake, files = Lake(path), DeltaTable(path / "posts").file_uris()
    parquet = duckdb_with(f"CREATE VIEW posts AS SELECT {', '.join(SHOWN)} FROM read_parquet({files})")
    source = duckdb_with(_FROM_SOURCE.format(files=list(map(str, big_sources()))))
    search = _tantivy(files)
    heading(f"Questions on {10 * MILLION:,} posts: milliseconds, the median of warm runs; answers are compared")
    print(f"{'':<28}{'tweetlake':>10}{'Parquet':>10}{'times':>8}{'sources':>10}{'times':>9}{'tantivy':>9}")
    over_parquet, over_source = [], []
    for question in questions():
        answer = _essence(question.ask(lake))
        assert answer == _essence(parquet.sql(question.sql).to_arrow_table()), question.name
        # Pages make row copies in the background, which must not run beside a timing.
        for _ in range(PAGES_BEFORE_COPY):
            question.ask(lake)
        copier().wait()
        ours = median_seconds(lambda question=question: question.ask(lake))
        theirs = median_seconds(lambda question=question: parquet.sql(question.sql).to_arrow_table(), runs=3)
        over_parquet.append(theirs / ours)
        line = f"{question.name:<28}{ours * 1e3:>10.2f}{theirs * 1e3:>10.0f}{theirs / ours:>8.0f}"
        if scan_sources:
            started = time.perf_counter()
            assert answer == _essence(source.sql(question.sql).to_arrow_table()), question.name
            over_source.append((scan := time.perf_counter() - started) / ours)
            line += f"{scan * 1e3:>10.0f}{scan / ours:>9.0f}"
        if question.search:
            line = f"{line:<75}{median_seconds(lambda question=question: search(*question.search)) * 1e3:>9.2f}"
        print(line, flush=True)
    shutil.rmtree(Folder(path).row_copies, ignore_errors=True)
    goal("times faster than DuckDB on Parquet, geometric mean", statistics.geometric_mean(over_parquet), 50)
    goal("the least of those", min(over_parquet), 1)
    if scan_sources:
        goal("times faster than DuckDB on the sources, geometric mean", statistics.geometric_mean(over_source), 1000)
        figure("the least of those", f"{min(over_source):,.0f}")


def startup() -> None:
    lake = big_lake()
    heading("A whole command; the median of 21 runs, taken in turn")
    commands = [(TWEETLAKE, "count", "#storm", "--lake", lake), (sys.executable, "-c", "import pyarrow, deltalake")]
    runs = [[run_command(*command).seconds for command in commands] for _ in range(21)]
    ours, bare = map(statistics.median, zip(*runs, strict=True))
    figure("tweetlake count '#storm', importing pyarrow and deltalake", f"{ours * 1e3:.0f} ms, {bare * 1e3:.0f} ms")
    goal("ratio", ours / bare, 1.5, at_most=True)
