"""Decoding stored records again."""

import json
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tests.formats.test_post_columns import CASES, EVERYTHING, status
from tests.helpers import cli, file_of, lines, load, mastodon_status, tweet
from tweetlake.formats.rereading import reread_posts
from tweetlake.formats.tables.rows import FROM_RECORD
from tweetlake.model.post import DECODED, SCHEMA
from tweetlake.runtime.arrays import with_column

COLUMNS = [*DECODED.names, "fullness"]
TABLE = b"id,text,Words,who,username,date,lat,lon\n1,no,Tom &amp; #Jerry,ada_x,bo_y,01/02/2012 10:00,1.5,2.5\n"
CHOICES = {"text": "Words", "author": "who"}


def stored(folder="lake"):
    files = [path for path in Path(folder, "posts").rglob("*.parquet") if "_delta_log" not in path.parts]
    return pa.concat_tables(pq.read_table(path).select(SCHEMA.names) for path in files)


def without(posts, *names):
    for name in names:
        posts = with_column(posts, name, pa.nulls(len(posts), posts[name].type))
    return posts


def assert_reread_as(posts, expected):
    again = reread_posts(posts)
    assert again.select(COLUMNS).to_pylist() == expected.select(COLUMNS).to_pylist()
    assert all(again["understood"].to_pylist())


def test_a_fresh_load_rereads_as_it_is(lake):
    for number, (record, _) in enumerate(CASES):
        load(lake, [record], f"case{number}")
    load(lake, [status(21, 22), status(22, server="b.example"), {"data": [{"id": "31", "text": "in a page"}]}])
    load(lake, TABLE, column=CHOICES | {"lat": ""}, date_order="mdy")
    load(lake, TABLE, "other", date_order="dmy")
    load(lake, [{"id": 3, "text": "a", "username": "u", "who": "v"}], column={"author": "who", "id": ""})
    load(lake, b"id,text,in_reply_to_status_id\n262345678901234000,c,2623456789012340000\n2623456789012350000,d,\n")
    load(lake, b"INSERT INTO `t` (`id`, `text`, `username`) VALUES (1,'it\\'s','ada_x');\n")
    load(lake, b'id;text\n51;"they said "go" now"\n52;b\n')
    Path("data").mkdir()
    file_of(b'window.YTD.account.part0 = [{"account": {"accountId": "7", "username": "me"}}]', "data/account.js")
    load(lake, file_of(b'window.YTD.tweets.part0 = [{"tweet": {"id_str": "41", "full_text": "=a"}}]', "data/tweets.js"))
    for suffix in ("csv", "jsonl", "parquet", "xlsx"):
        for options in ((), ("--raw",), ("--columns", "id,text,visibility")):
            name = f"{suffix}{len(options)}"
            cli("export", f"({EVERYTHING}) load:..{len(CASES) + 8}", "-o", f"{name}.{suffix}", *options)
            load(lake, Path(f"{name}.{suffix}"), name)
    assert_reread_as(stored(), stored())


def test_new_columns_are_filled_and_misreads_mended(lake):
    load(lake, [record for record, _ in CASES if "event" not in record])
    load(lake, b"id,text,protected\n7,a #b,true\n")
    old = without(stored(), *FROM_RECORD, "local_id", "hashtags")
    assert_reread_as(with_column(old, "text", pa.repeat("misread", len(old))), stored())


def test_choices_that_an_old_lake_did_not_record_are_kept(lake):
    load(lake, TABLE, column=CHOICES, date_order="mdy")
    context = json.loads(stored()["context"][0].as_py())
    del context["choices"]
    old = with_column(stored(), "context", pa.array([json.dumps(context).encode()]))
    assert_reread_as(without(old, "local_id"), old)


def test_a_record_with_a_stub_keeps_its_values(lake):
    load(lake, lines(tweet(2, quoted_status={"id_str": "1", "withdrawn": True})).replace(b": true", b":true"))
    cleaned = without(stored(), "quote_of_id")
    assert_reread_as(cleaned, cleaned)


@pytest.mark.parametrize(
    "raw", [b"{", b"", lines(tweet(2)), lines({"statuses": [tweet(1)] * 2, "search_metadata": {}})]
)
def test_a_record_that_does_not_give_its_post_keeps_its_values(lake, raw):
    load(lake, [tweet(1), mastodon_status(1, visibility="direct")])
    posts = with_column(stored(), "raw", pa.array([raw, raw]))
    again = reread_posts(posts)
    assert again.select(COLUMNS).to_pylist() == posts.select(COLUMNS).to_pylist()
    assert again["understood"].to_pylist() == [False, False]
    assert len(reread_posts(posts.slice(0, 0))) == 0
