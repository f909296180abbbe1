"""Exports that load back, and those for HBase and Solr."""

import json
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.helpers import cli, file_of, lines, load, rows, tweet, values_of
from tweetlake import Lake, UsageError


@settings(max_examples=15)
@given(
    texts=st.lists(
        st.text("a'\"=@,;\\\n\r\t é&<N", max_size=8) | st.sampled_from(["NA", "&amp;", "cafÃ©", "'=1"]),
        min_size=1,
        max_size=20,
    )
)
def test_exports_load_back_to_the_same_posts(tmp_path_factory, texts):
    folder = tmp_path_factory.mktemp("back")
    lake = Lake(folder / "lake")
    records = [
        tweet(
            n + 1,
            text.replace("&", "&amp;"),
            entities={"hashtags": [{"text": text}], "user_mentions": [{"screen_name": "NA"}]},
            geo={"coordinates": [1.5, -2.25]},
            favorite_count=n,
            truncated=n % 2 == 0,
            place={"full_name": text},
        )
        for n, text in enumerate(texts)
    ]
    load(lake, records, "first")
    original = lake.select().search().drop_columns(["collection", "load", "source", "line"])
    for name, options in {
        "a.csv": {},
        "exact.csv": {"exact": True},
        "a.jsonl": {},
        "a.parquet": {},
        "raw.csv": {"raw": True},
    }.items():
        lake.select("collection:first").export(folder / name, **options)
        assert lake.load(name, folder / name)["format"].to_pylist() == ["tweetlake"]
        assert lake.select(f"collection:{name}").search(columns=original.column_names) == original
    assert rows(lake.select("collection:raw.csv").search(columns=["raw"])) == rows(
        lake.select("collection:first").search(columns=["raw"])
    )


def test_avro_loads_back_to_the_same_posts(lake):
    load(
        lake,
        [
            tweet(1, "a &amp;amp; &lt;b&gt;\n#c @d 🌊", lang="en", source="web", geo={"coordinates": [1.5, 2.5]}),
            {"id_str": "2", "text": "b"},
        ],
        "first",
    )
    lake.select().export("a.avro")
    lake.load("back", "a.avro")
    first, back = (
        lake.select(f"collection:{name}").search().drop_columns(["collection", "load", "source", "line"])
        for name in ("first", "back")
    )
    assert first == back


def test_hbase_and_solr_exports(lake):
    load(lake, [tweet(1)], "old")
    load(lake, [tweet(2, "RT @bo: a, b\tc\nd #e #f", source="web")], "sandy")
    lake.describe("sandy", number=651)
    names = (
        cli("export", "load:2..", "--format", "hbase", "-o", "rows.tsv").stderr.split("columns=")[1].strip().split(",")
    )
    (line,) = Path("rows.tsv").read_text().splitlines()
    row = dict(zip(names, line.split("\t"), strict=True))
    wanted = {
        "HBASE_ROW_KEY": "651-2",
        "tweet:colnum": "651",
        "tweet:tweet_id": "2",
        "tweet:cleantext": "RT @bo: a b c d #e #f",
        "tweet:time": "1351512000",
        "clean-tweet:rt": "1",
        "clean-tweet:hashtags": "#e; #f",
        "clean-tweet:mentions": "@bo",
        "clean-tweet:created-month": "10",
        "clean-tweet:readable-collection": "sandy",
        "doc-type:doc-type": "tweet",
    }
    assert row | wanted == row
    old, new = json.loads(cli("export", "--format", "solr").stdout)
    assert (old["id"], "hashtags" in old) == ("old-1", False)
    assert new == {
        "id": "651-2",
        "collection_name_s": "sandy",
        "screen_name_s": "ada_x",
        "created_time_dt": "2012-10-29T12:00:00Z",
        "t_year_i": 2012,
        "t_month_i": 10,
        "type": "web",
        "hashtags": ["#e", "#f"],
        "mentions": ["@bo"],
        "doc_type_s": "tweet",
    }


def test_an_export_of_some_columns_loses_its_guards(lake):
    load(lake, [tweet(1, "@bo_x hi")])
    lake.select().export("few.csv", columns="id,text")
    load(other := Lake("other"), Path("few.csv"))
    assert values_of(other, "text") == ["@bo_x hi"]


def test_an_exact_export_of_any_columns_comes_back_as_it_was(lake):
    load(lake, [tweet(1, "'=x")])
    lake.select().export("few.csv", columns="text,id", exact=True)
    load(other := Lake("other"), Path("few.csv"))
    assert values_of(other, "text") == ["'=x"]


def test_an_export_does_not_overwrite_a_source(lake):
    load(lake, source := file_of(content := lines(tweet(1))))
    with pytest.raises(UsageError, match="is a source"):
        lake.select().export(source.absolute())
    assert source.read_bytes() == content


def test_legacy_rows_come_for_each_collection(lake):
    for name in "ab":
        load(lake, [tweet(1)], name)
    lake.select().export("rows.json", format="solr")
    assert [row["id"] for row in json.loads(Path("rows.json").read_text())] == ["a-1", "b-1"]
