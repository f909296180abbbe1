"""Indexes of the user's own."""

import re
import shutil
import sys
from pathlib import Path
from random import Random

import pytest

from tests.helpers import cli, deletion, file_of, ids, load, rows, tweet
from tests.test_docs import blocks
from tweetlake import Lake, LoadWarning, UsageError
from tweetlake.index.user_values import indexer

ZONE = {
    "name": "zone",
    "key": "raw.user.time_zone",
    "order": "-followers",
    "fields": ["author", "followers", "hashtags"],
}


def zoned(random, number):
    user = {
        "id_str": "7",
        "screen_name": random.choice(["Ada_X", "bo"]),
        "time_zone": random.choice(["Quito", "Eastern Time", "Eastern|Europe", None]),
        "utc_offset": random.choice([-18000, 0, 3600, None]),
        "followers_count": random.choice([None, 5, 900, 1000, 20000]),
    }
    tags = [{"text": tag} for tag in random.sample(["a", "B", "c"], random.randrange(3))]
    return tweet(
        number,
        user=user,
        lang=random.choice(["en", "es"]),
        entities={"hashtags": tags},
        truncated=random.random() < 0.5,
    )


@pytest.mark.parametrize("history", ["added last", "kept up", "rewritten", "files lost"])
def test_an_index_agrees_with_the_posts(lake, history, monkeypatch):
    monkeypatch.setattr("tweetlake.user_indexes.scan._BATCH_ENTRIES", 40)
    random = Random(3)
    for step in range(13):
        load(lake, [*(zoned(random, random.randrange(200)) for _ in range(25)), deletion(step)], "ab"[step % 3 == 0])
        if step == (12 if history == "added last" else 0):
            lake.index_add(ZONE)
    if history == "rewritten":
        lake.compact()
        lake.undo("a")
    if history == "files lost":
        for path in lake.path.glob("indexes/*"):
            if "zone" not in path.name:
                path.unlink()
    posts = lake.sql(
        "SELECT raw::JSON ->> '$.user.time_zone' AS key, id, author, followers, list_sort(hashtags) FROM posts"
    )
    entries = sorted((row for row in rows(posts) if row[0]), key=lambda row: (row[0], -(row[3] or -1), int(row[1])))
    if history != "files lost":
        shutil.move(lake.path / "posts", "hidden")
        shutil.copytree("hidden/_delta_log", lake.path / "posts/_delta_log")
    lake = Lake(lake.path)
    assert rows(lake.index_scan("zone")) == entries
    narrowed = lake.index_scan("zone", key="/^Eastern/", where={"followers": "1000..", "author": "ada_x"})
    assert rows(narrowed) == [
        row for row in entries if row[0] != "Quito" and (row[3] or 0) >= 1000 and row[2] == "Ada_X"
    ]
    assert len(lake.select('zone:Quito,"Eastern Time"')) == sum("|" not in row[0] for row in entries)
    assert dict(rows(lake.select().top("zone"))) == {key: sum(row[0] == key for row in entries) for key, *_ in entries}


def test_kinds_of_keys(lake):
    user = {"id_str": "1", "time_zone": "a|b", "utc_offset": -18000, "created_at": "Mon Oct 01 23:00:00 +0000 2007"}
    load(
        lake,
        [tweet(1, "#x #Y", user=user, lang="EN", sizes=[{"w": 1}, {"w": 2.5}]), tweet(2, user={"utc_offset": "3600"})],
    )
    load(lake, file_of(b"id,text,mood\n3,hi,glad\n4,ho,\n", "moods.csv"))
    keys = {
        "offset": "raw.user.utc_offset",
        "width": "raw.sizes.w",
        "first": "raw.sizes.0.w",
        "mood": "raw.mood",
        "pair": ["lang", "raw.user.time_zone", "hashtags"],
    }
    for name, key in keys.items():
        lake.index_add({"name": name, "key": key})
    lake.index_add({"name": "joined", "key": "raw.user.created_at", "types": {"key": "time"}})
    assert rows(lake.select().top("offset")) == [(-18000, 1), (3600, 1)]
    assert rows(lake.index_scan("pair")) == [("en|a\\|b|x", "1"), ("en|a\\|b|y", "1")]
    found = {"offset:..0": ["1"], "width:2..3": ["1"], "first:2.5": [], "mood:glad": ["3"], "pair:en|*": ["1"]}
    found |= {"joined:2007-09..2007-10-01": ["1"], "joined:2007-10-02..": []}
    assert {query: ids(lake, query) for query in found} == found
    assert len(lake.index_scan("offset", where=["created_at=2012-10-29", "id=2..9"])) == 1


@pytest.mark.parametrize(
    ("written", "fault"),
    [
        ('name = "z"\nkey = lang', "line 2"),
        ('key = "lang"', "`name`"),
        ('name = "z"', "either `key` or `function`"),
        ('name = "z"\nkey = "lnag"', "Did you mean 'lang'"),
        ('name = "z"\nkey = "lang"\nfeilds = []', "Did you mean 'fields'"),
        ('name = "z"\nkey = "lang"\nfields = "author"', "`fields`"),
        ('name = "z"\nkey = "raw.user.zoen"', "No post has a value"),
        ('name = "z"\nkey = "lang"\norder = "urls"', "is a list"),
        ('name = "since"\nkey = "lang"', "already use"),
        ('name = "../z"\nkey = "lang"', "small letters"),
        ('name = "z"\nfunction = "os.system"', "No installed package"),
        ('name = "taken"\nkey = "client"', "already another"),
    ],
)
def test_a_wrong_definition_changes_nothing(lake, written, fault):
    load(lake, [tweet(1)])
    lake.index_add({"name": "taken", "key": "lang"})
    before = sorted(lake.path.rglob("*"))
    assert fault in cli("index", "add", file_of(written.encode(), "z.toml"), status=2).stderr
    assert sorted(lake.path.rglob("*")) == before


def test_drop_and_add_again(lake):
    load(lake, [tweet(1, lang="en")])
    lake.index_add({"name": "z", "key": "lang"})
    assert ids(lake, "z:EN") == ["1"]
    cli("index", "drop", "z")
    assert not list(lake.path.glob("indexes/*.z-*"))
    assert "no operator 'z:'" in cli("count", "z:en", status=2).stderr
    lake.index_add({"name": "z", "key": "author"})
    assert rows(lake.select().top("z")) == [("ada_x", 1)]


@pytest.fixture
def installed(tmp_path, monkeypatch):
    """The docs' geohash function, as an installed package."""
    about = tmp_path / "site/geohashes-1.dist-info"
    about.mkdir(parents=True)
    (about / "METADATA").write_text("Name: geohashes\nVersion: 1\n")
    (about / "entry_points.txt").write_text(
        "[tweetlake.indexers]\ngeohash = geohashes:geohash\nshort = geohashes:short\n"
    )
    (tmp_path / "site/geohashes.py").write_text(
        blocks("indexes.md", "python")[0] + "\ndef short(posts): return ['a']\n"
    )
    monkeypatch.syspath_prepend(tmp_path / "site")
    yield about
    indexer.cache_clear()
    sys.modules.pop("geohashes", None)


def test_a_function_makes_keys_in_workers_too(lake, installed):
    def at(number, lat, lon):
        return tweet(number, geo={"coordinates": [lat, lon]})

    load(lake, [at(1, 57.64911, 10.40744), tweet(2)])
    with pytest.raises(UsageError, match="gave 1 results for 2 posts"):
        lake.index_add({"name": "short", "function": "short"})
    lake.index_add(file_of(next(block for block in blocks("indexes.md", "toml") if "function =" in block).encode()))
    load(lake, [at(3, 42.605, -5.603)], workers=2)
    assert rows(lake.select().top("geohash")) == [("ezs42s", 1), ("u4pruy", 1)]

    Path(installed / "entry_points.txt").rename("away")
    indexer.cache_clear()
    with pytest.warns(LoadWarning, match="The posts are kept"):
        lake.load("c", file_of(b'{"id_str":"4","text":"x","geo":{"coordinates":[57.649,10.407]}}'))
    assert re.search("No installed package", cli("count", "geohash:u*", status=2).stderr)
    Path("away").rename(installed / "entry_points.txt")
    assert ids(lake, "geohash:u4pr*") == ["1", "4"]
