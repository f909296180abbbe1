"""Every feature through every interface, on lakes that nothing was tuned to, against reading the data once."""

import csv
import os
import re
import shlex
import shutil
import subprocess
import sys
import time
from contextlib import chdir
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory

import duckdb
import msgspec
from deltalake import DeltaTable
from isal import igzip

from benchmarks.inputs import MILLION, WORK
from benchmarks.measuring import TWEETLAKE, figure, heading, median_seconds, settle_disk
from tests.serving import serving
from tweetlake import Lake
from tweetlake.demo.tweets import made_up_tweets
from tweetlake.web.explaining import explained

_CYRILLIC = str.maketrans("abdefgiklmnoprstuvz", "абдефгиклмнопрстувз")
_NEGATIONS = "-is:retweet -#storm -the -collection:c000"
_TEXT, _TIES = (
    "text, author_id, followers, likes, retweets",
    "author, author_id, retweet_of_author, retweet_of_author_id",
)
# A question, its parameters, and the columns that a scan would have to read to answer it.
QUESTIONS = [
    ("collections", {}, "collection, created_at"),
    ("loads", {}, "collection"),
    *(
        (
            name,
            {"q": query, **parameters},
            f"id, {columns}, text, hashtags, retweet_of_id" if query else f"id, {columns}",
        )
        for query in ("", _NEGATIONS)
        for name, parameters, columns in (
            ("count", {}, "collection"),
            ("count", {"by": "day"}, "created_at"),
            ("search", {"limit": 20}, "created_at"),
            ("top", {"field": "hashtag", "limit": 20}, "hashtags"),
            ("top", {"field": "author", "limit": 20}, "author"),
            ("top", {"field": "word", "limit": 20}, "text"),
            ("related", {"hashtag": "flood"}, "hashtags"),
        )
    ),
    ("count", {"q": "collection:c007"}, "collection"),
    ("count", {"q": '"сторм сурге"'}, "id, text"),
    ("count", {"q": "url:bada domain:example"}, "id, urls"),
    ("count", {"by": "day", "per": "lang"}, "id, created_at, lang"),
    ("top", {"field": "collection", "limit": 20}, "collection"),
    ("top", {"field": "url", "span": True, "limit": 20}, "id, urls, created_at"),
    ("search", {"q": "the OR flood*", "sort": "relevance", "limit": 20}, "id, text"),
    ("search", {"sort": "impact", "limit": 20}, f"id, {_TEXT}"),
    (
        "search",
        {"sort": "importance", "limit": 20},
        "id, author_id, followers, friends, statuses, favourites, listed, urls",
    ),
    ("gaps", {}, "id, created_at"),
    ("grid", {}, "id, lat, lon"),
    ("thread", {"post_id": "THREAD"}, "id, reply_to_id, conversation_id"),
    ("topics", {"limit": 20}, f"id, {_TEXT}"),
    ("similar", {"user_id": "1000", "limit": 20}, f"id, hashtags, text, {_TIES}"),
    ("themes", {"q": "#storm"}, "id, text, hashtags"),
    ("edges", {"kind": "retweet", "limit": 20}, f"id, {_TIES}"),
    ("edges", {"kind": "hashtag", "limit": 20}, "id, hashtags"),
    ("edges", {"kind": "coshare", "limit": 20}, "id, author_id, created_at, urls, retweet_of_id"),
    ("rank", {"kind": "mention", "limit": 20}, "id, author, author_id, mentions, mention_ids"),
    ("rank", {"kind": "social", "limit": 20}, f"id, urls, mentions, mention_ids, retweet_of_id, {_TIES}"),
    ("communities", {"kind": "retweet", "limit": 20}, f"id, {_TIES}"),
    ("graph", {"q": "#storm", "kind": "retweet"}, f"id, hashtags, {_TIES}"),
    ("links/list", {"limit": 20}, "id, urls"),
    ("links/report", {"limit": 20}, "id, urls, created_at, collection, retweet_of_id"),
    ("export", {"q": "#storm", "format": "csv"}, "* EXCLUDE (raw, context)"),
    ("export", {"format": "ids"}, "id"),
]
_SQL = "'SELECT lang, count(*) FROM posts GROUP BY 1'"
# What HTTP does not have: a command, its Python, and the columns to read. Each interface gets a copy of the lake.
CHANGES = [
    (f"sql {_SQL}", f"lake.sql({_SQL})", "id, lang"),
    ("notices", "lake.notices()", "collection"),
    ("check", "lake.check()", "*"),
    ("backup backup", "lake.backup('backup')", "*"),
    ("restore backup --lake restored", "Lake('restored').restore('backup')", "*"),
    ("release -o release", "lake.select().release('release')", "id, created_at"),
    ("load c007 more.csv", "lake.load('c007', 'more.csv')", "id"),
    ("undo c007 --yes", "lake.undo('c007')", "id"),
    ("describe c007 --category x", "lake.describe('c007', category='x')", "collection"),
    ("rename c007 other", "lake.rename('c007', 'other')", "collection"),
    ("label labels.csv", "lake.label('labels.csv')", "id"),
    ("enrich collection:c008", "lake.select('collection:c008').enrich()", "id, text"),
    ("enrich collection:c006", "lake.select('collection:c006').enrich()", "id, text"),
    ("index add index.toml", "lake.index_add('index.toml')", "raw"),
    ("withdraw --account 1000 --yes", "lake.withdraw(account=1000)", "*"),
    ("drop c009 --yes", "lake.drop('c009')", "collection"),
    ("compact", "lake.compact()", "*"),
]


def sources(posts: int) -> Path:
    """Up to 1,000 collections over the same days.

    A tenth are tables, a third in Cyrillic, and 2% of posts are in two.
    """
    if (folder := WORK / f"heap-{posts}").exists():
        return folder
    (partial := folder.with_suffix(".partial")).mkdir(parents=True, exist_ok=True)
    tweets, count, encode = made_up_tweets(posts, 77), min(1000, posts // 100), msgspec.json.Encoder().encode_lines
    while batch := list(islice(tweets, 200 * count)):
        for number in range(count):
            chosen = [*batch[number::count], *batch[(number + 1) % count :: 50 * count]]
            if number % 10 == 3:
                _append_rows(partial / f"c{number:03}.csv", chosen)
                continue
            if number % 3 == 1:
                chosen = [tweet | {"text": tweet["text"].translate(_CYRILLIC), "lang": "ru"} for tweet in chosen]
            with igzip.open(partial / f"c{number:03}.jsonl.gz", "ab") as file:
                file.write(encode(chosen))
    return partial.rename(folder)


def _append_rows(path: Path, tweets: list[dict]) -> None:
    header = [] if path.exists() else [["tweet_id", "created_at", "username", "text"]]
    with path.open("a", newline="") as file:
        rows = ([tweet["id_str"], tweet["created_at"], tweet["user"]["screen_name"], tweet["text"]] for tweet in tweets)
        csv.writer(file).writerows([*header, *rows])


def _command(arguments: str, lake: Path, folder: Path) -> tuple[float, float]:
    """Runs a command. Returns its seconds, and the MiB of its largest process."""
    started = time.perf_counter()
    # A child's peak memory starts at its parent's, so a small process starts the command.
    watch = "import resource as r, subprocess as s, sys; s.run(sys.argv[1:], check=True, stdout=s.DEVNULL);"
    watch += "print(r.getrusage(r.RUSAGE_CHILDREN).ru_maxrss)"
    command = [sys.executable, "-S", "-c", watch, TWEETLAKE, *shlex.split(arguments)]
    done = subprocess.run(command, cwd=folder, env=os.environ | {"TWEETLAKE_LAKE": str(lake)}, capture_output=True)
    assert done.returncode == 0, done.stderr.decode()
    return time.perf_counter() - started, int(done.stdout) / 1024


def features(posts: int) -> None:
    """Times every feature, or those that the pattern in `$FEATURES` matches."""
    WORK.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=WORK) as scratch, chdir(scratch):
        _time_all(posts, Path(scratch), re.compile(os.environ.get("FEATURES", "")))


def _time_all(posts: int, scratch: Path, wanted: re.Pattern) -> None:
    path = WORK / f"lake-heap-{posts}"
    heading(f"Every feature on {posts:,} posts, in seconds")
    print(f"{'':<78}{'first':>8}{'command':>8}{'MiB':>6}{'Python':>8}{'HTTP':>8}{'read':>8}")
    if not path.exists():
        seconds, memory = _command(f"load --each {sources(posts)}", path, scratch)
        print(f"{'load --each':<78}{'':>8}{seconds:>8.2f}{memory:>6.0f}", flush=True)
    lake, files, reads = Lake(path), DeltaTable(path / "posts").file_uris(), {}
    duckdb.sql("SET enable_progress_bar = false")

    def read(columns: str) -> float:
        if columns not in reads:
            scan = f"SELECT max(hash(COLUMNS(*))) FROM (SELECT {columns} FROM read_parquet({files}))"
            reads[columns] = median_seconds(lambda: duckdb.sql(scan).fetchall(), runs=1)
        return reads[columns]

    reply = lake.select("is:reply").search(limit=1)["id"][0].as_py()
    with serving(path, "--workers", "1", "--time-limit", "600") as client:
        while client.get("/q2", user_id=1, type="both", phrase="", hashtag="").status != 200:
            time.sleep(1)
        for name, given, columns in QUESTIONS:
            given = {key: reply if value == "THREAD" else value for key, value in given.items()}
            command, python = explained(name, given).values()
            label = re.sub(r" (-o \S+|--limit 20|--)(?= |$)", "", command := command.removeprefix("tweetlake "))
            if wanted.search(label):
                first, _ = _command(command, path, scratch)
                seconds, memory = _command(command, path, scratch)
                in_python = median_seconds(lambda python=python: eval(python, {"Lake": lambda: lake}), 3, 1)
                over_http = median_seconds(lambda name=name, given=given: _fetch(client, name, given), 3, 1)
                figures = f"{first:>8.2f}{seconds:>8.2f}{memory:>6.0f}{in_python:>8.3f}{over_http:>8.3f}"
                print(f"{label:<78}{figures}{read(columns):>8.3f}", flush=True)
    if not (changes := [change for change in CHANGES if wanted.search(change[0])]):
        return
    _append_rows(scratch / "more.csv", list(made_up_tweets(1000, 5)))
    labelled = lake.select().search(columns="id", limit=100)["id"].to_pylist()
    (scratch / "labels.csv").write_text("id,label\n" + "".join(f"{post},x\n" for post in labelled))
    (scratch / "index.toml").write_text('name = "town"\nkey = "raw.user.location"')
    by_command = [
        _command(command, copy, scratch) for copy in [_fresh_copy(path, scratch)] for command, _, _ in changes
    ]
    names = {"Lake": Lake, "lake": Lake(_fresh_copy(path, scratch))}
    for (command, python, columns), (seconds, memory) in zip(changes, by_command, strict=True):
        in_python = median_seconds(lambda python=python: eval(python, names), runs=1)
        print(f"{command:<86}{seconds:>8.2f}{memory:>6.0f}{in_python:>8.3f}{read(columns):>16.3f}", flush=True)
    rewrite = f"COPY (FROM read_parquet({files})) TO '{scratch}/all.parquet' (COMPRESSION zstd)"
    figure(
        "DuckDB writing every post again, with no index", f"{median_seconds(lambda: duckdb.sql(rewrite), runs=1):.2f}"
    )


def _fresh_copy(lake: Path, scratch: Path) -> Path:
    for folder in scratch.glob("*/"):
        shutil.rmtree(folder)
    shutil.copytree(lake, scratch / "lake", copy_function=shutil.copy, ignore=shutil.ignore_patterns("ranking"))
    settle_disk()
    return scratch / "lake"


def _fetch(client, name: str, given: dict) -> None:
    reply = client.get(f"/api/{name}", **given)
    assert reply.status == 200, reply.body


def small() -> None:
    features(1000)


def large() -> None:
    features(10 * MILLION)
