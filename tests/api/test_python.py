"""Selections beside pandas, Polars, NetworkX and igraph, and their tables as input."""

import json
import os
import re
import signal
import subprocess
import sys
from pathlib import Path

import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from tests.helpers import COMMAND, file_of, ids, lines, load, rows, tweet
from tests.serving import Client, eventually
from tweetlake import Lake, QueryError, SourceError, UsageError, save

BIG = 1234567890123456789
FRAMES = [pd.DataFrame, pl.DataFrame, pl.LazyFrame, pa.table]


@pytest.fixture
def filled(lake):
    bo = {"id_str": "80", "screen_name": "bo"}
    original = tweet(1, "flood #a #b", favorite_count=BIG)
    load(lake, [original, tweet(2, "rain"), tweet(3, user=bo, retweeted_status=original), tweet(4, "sun")])
    return lake


def test_a_selection_is_a_sequence_of_posts(filled):
    wet = filled.select("flood OR rain")
    assert [post["id"] for post in wet] == wet.to_polars()["id"].to_list() == ["1", "2", "3"]
    assert wet.head(2, columns="id").to_pydict() == {"id": ["1", "2"]}
    frame = wet.to_pandas()
    assert (frame["likes"][0], frame["likes"].isna().tolist()[1], list(frame["hashtags"][0])) == (BIG, True, ["a", "b"])
    assert filled.select("nothing").to_pandas(["id", "text"]).shape == (0, 2)


def test_where_narrows_and_sql_sees_only_the_selection(filled):
    wet = filled.select("flood OR rain")
    assert [post["id"] for post in wet.where("-is:retweet").where("").where("rain OR sun")] == ["2"]
    assert len(filled.select().where("sun")) == 1
    with pytest.raises(QueryError):
        wet.where("a) OR (sun")
    assert rows(wet.sql("SELECT id FROM posts ORDER BY id")) == [("1",), ("2",), ("3",)]
    assert rows(filled.select("sun").sql("SELECT id FROM posts")) == [("4",)]
    assert rows(filled.select("nothing").sql("SELECT count(*) FROM posts")) == [(0,)]


@pytest.mark.parametrize("kind", ["retweet", "hashtag", "social", "quote"])
def test_graphs_have_the_edges_of_edges(filled, kind):
    edges = sorted(row[:3] for row in rows(filled.select().edges(kind)))
    network, other = filled.select().to_networkx(kind), filled.select().to_igraph(kind)
    assert sorted(network.edges(data="weight")) == edges
    assert (
        sorted((edge.source_vertex["name"], edge.target_vertex["name"], edge["weight"]) for edge in other.es) == edges
    )
    assert network.is_directed() == other.is_directed() == (kind in ("retweet", "quote"))
    if kind == "retweet":
        assert network.nodes["80"]["name"] == other.vs.find("80")["label"] == "bo"


@pytest.mark.parametrize("make", FRAMES)
def test_load_label_and_save_take_a_table(lake, make):
    posts = make({"tweet_id": [BIG, BIG + 1], "text": ["flood #a", "rain"], "user": ["ada", "bo"], "likes": [3, None]})
    assert rows(lake.load("x", posts).select(["added", "skipped"])) == [(2, 0)]
    assert rows(lake.load("x", [posts]).select(["added", "skipped"])) == [(0, 2)]
    assert ids(lake, "#a from:ada min_faves:3") == [str(BIG)]
    assert rows(lake.label(make({"id": [BIG + 1], "label": ["wet"]})))[0][:3] == (1, 1, 0)
    assert ids(lake, "label:wet") == [str(BIG + 1)]
    save(posts, "posts.json")
    assert [post["text"] for post in json.loads(Path("posts.json").read_text())] == ["flood #a", "rain"]


@pytest.mark.parametrize("convert", ["to_pandas", "to_polars"])
def test_a_selections_frame_loads_back(filled, tmp_path, convert):
    (again := Lake(tmp_path / "again")).load("c", getattr(filled.select(), convert)())
    columns = [name for name in filled.select().head().column_names if name not in ("source", "line")]
    assert (
        list(again.select().search(columns=columns).to_pylist()) == filled.select().search(columns=columns).to_pylist()
    )


def test_frames_as_pandas_makes_them(lake):
    frame = pd.DataFrame(
        {"text": ["a flood", 42], "lang": pd.Categorical(["en", "de"]), "date": pd.to_datetime(["2020-02-20"] * 2)},
        index=pd.Index([str(BIG), str(BIG + 1)], name="id"),
    )
    lake.load("x", frame)
    assert ids(lake, "42 lang:de since:2020-02-20") == [str(BIG + 1)]
    lake.load("y", pd.Series([str(file_of(lines(tweet(7))))]))
    assert ids(lake, "collection:y") == ["7"]
    with pytest.raises(UsageError, match="a dict is not"):
        lake.load("x", [{"text": "hello"}])
    with pytest.raises(SourceError, match="rounded"):
        lake.label(pd.DataFrame({"id": [BIG, None], "label": ["a", "b"]}))


def test_a_plug_in_may_use_pandas(filled, tmp_path):
    (info := tmp_path / "plug-1.dist-info").mkdir()
    (info / "METADATA").write_text("Name: plug\nVersion: 1\n")
    (info / "entry_points.txt").write_text("[tweetlake.indexers]\nfirst = plug:first\n")
    (tmp_path / "plug.py").write_text(
        "import pandas as pd\n"
        "def first(posts):\n"
        "    words = posts.select(['text']).to_pandas()['text'].str.split().str[0]\n"
        "    return words.where(words != 'sun', pd.NA)\n"
    )
    Path("index.toml").write_text('name = "first"\nfunction = "first"\n')
    environment = os.environ | {"PYTHONPATH": os.pathsep.join([str(tmp_path), *sys.path])}
    subprocess.run([*COMMAND, "index", "add", "index.toml"], env=environment, check=True)
    assert (ids(filled, "first:rain"), ids(filled, "first:sun")) == (["2"], [])


def test_serve_from_python(filled):
    with pytest.raises(UsageError, match="needs a token"):
        filled.serve(host="0.0.0.0")
    script = "import tweetlake; tweetlake.Lake().serve(port=0, workers=1, token='s3cret')"
    with subprocess.Popen([sys.executable, "-c", script], stderr=subprocess.PIPE, text=True) as process:
        try:
            client = Client(int(re.search(r":(\d+)/", process.stderr.readline())[1]), process)
            assert eventually(lambda: client.get("/api/count", {"Authorization": "Bearer s3cret"})).json() == [
                {"count": 4}
            ]
        finally:
            process.send_signal(signal.SIGINT)
        process.communicate(timeout=30)
