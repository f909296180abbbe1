"""Spark's results against the local engine's, on a real cluster."""

import gzip
import subprocess
import threading
from contextlib import contextmanager, suppress
from pathlib import Path
from random import Random

import psutil
import pytest
from pyspark.sql import SparkSession

from tests.helpers import COMMAND, deletion, file_of, lines, load, rows, tweet
from tests.programs import require
from tests.s3 import S3Server
from tests.serving import eventually
from tests.spark_cluster import ENVIRONMENT, spark_cluster
from tweetlake import Lake, SourceError
from tweetlake.demo.tweets import made_up_tweets

pytestmark = [pytest.mark.filterwarnings("ignore::tweetlake.errors.LoadWarning"), pytest.mark.xdist_group("spark")]
TWEETS = list(made_up_tweets(6000, 1))


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    require("java", "default-jre-headless")
    with pytest.MonkeyPatch.context() as patch, spark_cluster(tmp_path_factory.mktemp("spark")) as started:
        for name, value in ENVIRONMENT.items():
            patch.setenv(name, value)
        yield started


@pytest.fixture(scope="module")
def session(cluster):
    settings = {"spark.ui.enabled": "false", "spark.sql.shuffle.partitions": "2", "spark.log.level": "OFF"}
    with SparkSession.builder.master(cluster[0]).config(map=settings).getOrCreate() as started:
        yield started


def sources():
    cut = [own | {"truncated": True} for own in TWEETS[2500:2600]]
    parts = [[*TWEETS[:2000], *cut, b"{", *TWEETS[:5]], [*TWEETS[1500:4000], deletion(TWEETS[7]["id"])], TWEETS[4000:]]
    return [file_of(gzip.compress(lines(*part), 1)) for part in parts]


def everything(lake):
    posts = lake.select("is:deleted OR -is:deleted")
    ledger = lake.loads().drop_columns("loaded_at")
    return [
        posts.search(raw=True),
        ledger,
        lake.rejects(),
        lake.collections(),
        lake.select().top("hashtag"),
        lake.check(),
    ]


def test_the_command(cluster):
    """It comes first, since the tests' own session then takes all the cores."""
    command = [
        *COMMAND,
        "load",
        "c",
        file_of(lines(tweet(1))),
        "--engine",
        "spark",
        "--master",
        cluster[0],
        "--format",
        "csv",
    ]
    done = subprocess.run(command, capture_output=True, text=True, check=False, timeout=180)
    assert done.returncode == 0 and ",twitter-v1,1,1,1,0,0," in done.stdout, done.stderr


def test_load_enrich_and_index_give_the_same(session):
    files, earlier = sources(), file_of(lines(*TWEETS[:50], *TWEETS[5000:5050]))
    found = []
    for lake, engine in ((Lake("local"), "local"), (Lake("spark"), session)):
        load(lake, earlier, "other")
        lake.withdraw(f"id:{TWEETS[3]['id']}")
        lake.index_add({"name": "town", "key": "raw.user.location"}, engine=engine)
        results = [lake.load("c", files, engine=engine) for _ in range(2)]
        results.append(lake.select("lang:en").enrich("clean,spam", engine=engine))
        found.append([*results, *everything(lake), lake.index_scan("town")])
    for local, on_spark in zip(*found, strict=True):
        assert local.to_pylist() == on_spark.to_pylist()
    storm = lake.select("#storm -is:retweet")
    frame = storm.to_spark(session)
    assert frame.toArrow().sort_by("id").to_pylist() == storm.search().sort_by("id").to_pylist()
    assert lake.select("id:0").to_spark(session).count() == 0
    load(lake, [tweet(2, quoted_status=tweet(1, "zanzibar")), deletion(1)], "quotes")
    assert b"zanzibar" not in lake.select("id:2").to_spark(session, ["raw"]).first()["raw"]


@contextmanager
def killing_an_executor(cluster, is_in_mid_job):
    killed = []

    def kill():
        eventually(is_in_mid_job)
        for process in cluster[1][0].children(recursive=True):
            with suppress(psutil.NoSuchProcess):
                killed.append(process.kill())

    (killer := threading.Thread(target=kill)).start()
    yield
    killer.join()
    assert killed


def test_an_executor_is_killed_in_mid_job(session, cluster):
    files, local, spark = sources() * 3, Lake("local"), Lake("spark")

    def segments():
        return set(Path("spark").glob("posts/*.parquet"))

    def jobs():
        return session.sparkContext.statusTracker().getActiveJobsIds()

    # Its first files are in the lake's folder by then, and must never be named.
    with killing_an_executor(cluster, segments):
        spark.load("c", files, engine=session)
    with killing_an_executor(cluster, jobs):
        spark.select().enrich("spam", engine=session)
    with killing_an_executor(cluster, lambda: list(Path().glob("tweetlake-ranks*/*/_SUCCESS"))):
        ranks = spark.select().rank("retweet", iterations=9, engine=session)
    local.load("c", files)
    local.select().enrich("spam")
    assert list(map(rows, everything(spark))) == list(map(rows, everything(local)))
    assert rows(ranks) == [pytest.approx(row) for row in rows(local.select().rank("retweet", iterations=9))]


def test_a_lake_in_an_object_store(session, tmp_path, monkeypatch):
    files, found = sources(), []
    (server := S3Server(tmp_path)).start()
    try:
        for name, value in (server.environment | {"TWEETLAKE_CACHE": str(tmp_path / "cache")}).items():
            monkeypatch.setenv(name, value)
            monkeypatch.setitem(session.sparkContext.environment, name, value)
        for lake, engine in ((Lake("local"), "local"), (Lake("s3://archive/lake"), session)):
            lake.load("c", files, engine=engine)
            lake.select().enrich("spam", engine=engine)
            lake.index_add({"name": "town", "key": "raw.user.location"}, engine=engine)
            found.append([*map(rows, everything(lake)), rows(lake.select().top("town"))])
        assert found[0] == found[1]
        assert lake.select("#storm").to_spark(session).count() == len(lake.select("#storm"))
    finally:
        server.stop()


def test_ranks(session, lake, monkeypatch):
    random = Random(1)
    pairs = "".join(f"{random.randrange(200)},{random.choice([random.randrange(30), 'x y'])}\n" for _ in range(900))
    edges = {"edges": file_of(f"# follows\nfrom,to\n{pairs}".encode()), "vertices": file_of(b"999\n")}
    load(lake, TWEETS[:500])
    questions = [
        lambda **engine: lake.rank(**edges, iterations=3, **engine),
        lambda **engine: lake.rank(**edges, by="followers", limit=9, no_loops=True, **engine),
        lambda **engine: lake.rank(**edges, summary=True, undirected=True, **engine),
        lambda **engine: lake.select().rank("hashtag", damping=0.01, **engine),
    ]
    for ask in questions:
        assert rows(ask(engine=session)) == [pytest.approx(row) for row in rows(ask())]
    assert not list(Path().glob("tweetlake-ranks*"))
    with pytest.raises(SourceError, match="Line 2 "):
        lake.rank(edges=file_of(b"1 2\n3\n"), engine=session)
    monkeypatch.setattr("tweetlake.graph.edge_file._memory_bytes", lambda: 1000)
    with pytest.raises(SourceError, match="--engine spark"):
        lake.rank(**edges)
