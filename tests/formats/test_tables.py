"""Tables of posts, as tools write them and as people save them."""

import csv
import io
import json
from datetime import UTC, datetime
from pathlib import Path

import fastavro
import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.helpers import cli, file_of, ids, load, rows, tweet, values_of
from tweetlake import Lake, LoadWarning
from tweetlake.formats.tables import cells
from tweetlake.formats.tables.dates import read_time
from tweetlake.formats.tables.layouts import YTK_COLUMNS

HEADER = ["Tweet ID", "Created At", "Username", "Text", "Likes", "Mood"]
TABLE = [
    ["263000000000000011", "2012-10-29 19:32:05", "ada_x", 'Roads "closed", stay; home #Flood', "1200", "grim"],
    ["263000000000000012", "2012-11-02 07:02:00", "bo_y", "RT @ada_x: café\nouvert \\o/", "", ""],
]
POSTS = [
    (TABLE[0][0], datetime(2012, 10, 29, 19, 32, 5, 0, UTC), "ada_x", TABLE[0][3], 1200, ["Flood"], None),
    (TABLE[1][0], datetime(2012, 11, 2, 7, 2, 0, 0, UTC), "bo_y", TABLE[1][3], None, [], "ada_x"),
]


def as_csv(table, **dialect):
    csv.writer(text := io.StringIO(), **{"lineterminator": "\n"} | dialect).writerows(table)
    return text.getvalue().encode()


def as_xlsx(table):
    workbook = openpyxl.Workbook()
    workbook.active.append(["Notes on this workbook"])
    sheet = workbook.create_sheet("Archive")
    for row in table:
        sheet.append(row)
    workbook.save(file := io.BytesIO())
    return file.getvalue()


def as_parquet(columns):
    pq.write_table(pa.table(columns), file := io.BytesIO())
    return file.getvalue()


def with_dates(*dates):
    return as_csv([HEADER, *([row[0], date, *row[2:]] for row, date in zip(TABLE, dates, strict=True))])


def posts(lake, columns=("id", "created_at", "author", "text", "likes", "hashtags", "retweet_of_author")):
    return rows(lake.select().batches(columns=columns).read_all())


CLEAN = as_csv([HEADER, *TABLE])
SAVED = {
    "clean": CLEAN,
    "semicolons": as_csv([HEADER, *TABLE], delimiter=";"),
    "Excel's hint": b"sep=;\n" + as_csv([HEADER, *TABLE], delimiter=";"),
    "tabs": as_csv([HEADER, *TABLE], delimiter="\t"),
    "all quoted": as_csv([HEADER, *TABLE], quoting=csv.QUOTE_ALL),
    "byte order mark": b"\xef\xbb\xbf" + CLEAN,
    "UTF-16": as_csv([HEADER, *TABLE], delimiter="\t").decode().encode("utf-16"),
    "CRLF": as_csv([HEADER, *TABLE], lineterminator="\r\n"),
    "CR": as_csv([HEADER, *TABLE], lineterminator="\r", quoting=csv.QUOTE_ALL),
    "blank rows": as_csv([[], HEADER, [""] * 6, TABLE[0], [], TABLE[1], [""] * 6]),
    "title": as_csv([["Tweets about the flood", "", ""], ["Text"], [], HEADER, *TABLE]),
    "joined files": as_csv([HEADER, TABLE[0], HEADER, TABLE[1]]),
    "other names": as_csv([["status_id", " DATE ", "screenName", "full-text", "favorite_count", "mood"], *TABLE]),
    "thousands": CLEAN.replace(b"1200", b'"1,200"'),
    "day first": with_dates("29/10/2012 19:32:05", "02/11/2012 07:02"),
    "month first": with_dates("10/29/12 7:32:05 PM", "11/2/12 7:02 AM"),
    "month names": with_dates("29 Oct 2012 21:32:05 GMT+2", "November 2, 2012 at 7:02 am"),
    "API dates": with_dates("Mon Oct 29 19:32:05 +0000 2012", "Fri, 02 Nov 2012 07:02:00 +0000"),
    "Unix times": with_dates("1351539125", "1351839720000"),
    "double-encoded": CLEAN.decode("cp1252").encode(),
    "xlsx": as_xlsx(
        [["A title"], HEADER, [TABLE[0][0], datetime(2012, 10, 29, 19, 32, 5), *TABLE[0][2:4], 1200], TABLE[1]]
    ),
    "Parquet": as_parquet(
        {
            "id": [int(row[0]) for row in TABLE],
            "created_at": pa.array([post[1] for post in POSTS], pa.timestamp("ns", "Asia/Tokyo")),
            "user": [{"screen_name": row[2]} for row in TABLE],
            "text": [row[3] for row in TABLE],
            "likes": [1200.0, None],
        }
    ),
}


@pytest.mark.parametrize("how", SAVED)
def test_the_same_table_saved_another_way(lake, how):
    assert lake.load("c", file_of(SAVED[how], "saved.dat"))["records"].to_pylist() == [2]
    assert posts(lake) == POSTS


def test_rows_without_ids_get_the_same_ones_however_they_were_saved(lake):
    table = [row[1:] for row in [HEADER, *TABLE, TABLE[0]]]
    assert load(lake, as_csv(table))["added"] == 3
    assert load(lake, as_csv(table, delimiter=";", lineterminator="\r\n").decode().encode("utf-16"))["duplicates"] == 3
    assert load(lake, as_csv([table[0], [*table[1][:-1], "cheerful"]]))["added"] == 0
    assert load(lake, as_csv([table[0], [table[1][0], "cy_z", *table[1][2:]]]))["added"] == 1


def test_the_load_shows_its_columns_and_the_rest_stays_in_raw(lake):
    shown = cli("load", "c", file_of(CLEAN)).stderr
    assert (
        "Tweet ID → id, Created At → created_at, Username → author, Text → text, Likes → likes; only in raw: Mood"
        in shown
    )
    (line, raw, context), _ = posts(lake, ["line", "raw", "context"])
    assert (line, raw, json.loads(context)["columns"]) == (2, CLEAN.split(b"\n")[1], HEADER)


@pytest.mark.parametrize(
    ("content", "named", "options"),
    [
        (b"id,query,id,text\n7,q,1,hi\n", "--column id=3", ["--column", "id=3"]),
        (b"id,Tweet,content\n1,hi,no\n", "'Tweet' (column 2) and 'content'", ["--column", "text=Tweet"]),
        (b"id,Nachricht\n1,hi\n", "--column text=NAME", ["--column", "text=nachricht"]),
        (b"id,text,date\n1,hi,01/02/2012\n", "'01/02/2012' on line 2", ["--date-order", "dmy"]),
        (b"id,text,place\n1,hi,Z\xfcrich\n", "--encoding cp1252", ["--encoding", "cp1252"]),
    ],
)
def test_what_is_ambiguous_is_named_and_never_guessed(lake, content, named, options):
    source = file_of(content)
    assert named in cli("load", "c", source, status=1).stderr
    assert not lake.exists()
    cli("load", "c", source, *options)
    assert posts(lake, ["id", "text"]) == [("1", "hi")]
    assert posts(lake, ["created_at", "place"])[0] in [
        (None, None),
        (datetime(2012, 2, 1, tzinfo=UTC), None),
        (None, "Zürich"),
    ]


def test_a_late_date_or_an_id_settles_the_order(lake):
    load(
        lake,
        as_csv([["text", "date"], *([f"t{n}", "01/02/2012"] for n in range(5000)), ["last", "13/02/2012"]]),
        "late",
    )
    load(lake, as_csv([["id", "text", "date"], ["264000000000000000", "hi", "11/01/2012"]]), "by-id")
    assert [row for row in rows(lake.select().count(by="month")) if row[1]] == [("2012-02", 5001), ("2012-11", 1)]


@pytest.mark.parametrize("text", ["yesterday", "10:30", "29 Oct 2012 10:00 CST", "31/31/2012", "9" * 19 + "x"])
def test_what_is_no_sure_time_is_not_read_as_one(text):
    with pytest.raises(ValueError):
        read_time(text, "dmy")


def test_ids_rounded_by_a_spreadsheet_are_named_and_never_merged(lake):
    table = [["id", "text"], *([f"{123456789012345 + max(n, 1)}0000", f"text {n}"] for n in range(50))]
    with pytest.warns(LoadWarning, match="ids in column 'id' that a spreadsheet"):
        assert rows(lake.load("c", file_of(as_csv(table))).select(["added", "duplicates"])) == [(50, 0)]
    ordinary = [table[0], table[1], *([str(1234567890123456001 + n), "text"] for n in range(50))]
    lake.load("ordinary", file_of(as_csv(ordinary)))
    assert len(lake.select(f"id:{table[1][0]}")) == 1


def test_ids_in_exponent_form_are_unknown(lake):
    table = [
        ["id", "author_id", "text", "status_url"],
        ["1.23457E+18", "8.15e+17", "a", "https://twitter.com/ada_x/status/1234567890123456789"],
    ]
    with pytest.warns(LoadWarning, match="rounded"):
        lake.load("c", file_of(as_csv([*table, ["5.0", "7", "b", ""]])))
    assert posts(lake, ["id", "author_id"]) == [("1234567890123456789", None), ("5", "7")]
    load(lake, as_xlsx([["id", "text"], [1234567890123456789, "c"], [1234567890123456788, "d"]]), "book")
    assert [id[:5] for id in ids(lake, "collection:book")] == ["made-"] * 2


@pytest.mark.parametrize(
    ("text", "mended"), [("cafÃ©", "café"), ("café", "café"), ("SÃO PAULO", "SÃO PAULO"), ("ðŸŒŠ", "🌊")]
)
def test_mojibake_is_repaired_for_each_value(text, mended):
    assert cells.repaired(text) == cells.repaired(mended) == mended


def test_damaged_rows_cost_only_themselves(lake):
    row = load(lake, b'id,text\n1,a\n2,"never closed\n3,c\n4,too,many\n5,"e"\nTotal,\n6,"cut')
    assert ids(lake) == ["1", "2", "3", "5"]
    assert rows(lake.rejects().select(["line", "record"])) == [(5, b"4,too,many"), (7, b"Total,"), (8, b'6,"cut')]
    assert "cut short" in row["problem"]


TEXT = 'Roads &quot;closed&quot;, it\'s\ta \\ "b"\ncafé 🌊 #Flood http://t.co/aB3'
YTK_ROW = ["twitter-search", TEXT, "", "ada_x", "9", "7001", "en", "&lt;a href=&quot;x&quot;&gt;web&lt;/a&gt;"]
YTK_ROW += ["http://example.org/a.png", "Point", "37.5", "-80.25", "Mon, 29 Oct 2012 19:32:05 +0000", "1351539125"]


def outfile(row):
    return (
        "\t".join(cell.replace("\\", "\\\\").replace("\t", "\\\t").replace("\n", "\\\n") for cell in row).encode()
        + b"\n"
    )


def sql_tuple(row):
    return (
        "("
        + ",".join("'" + cell.replace("\\", "\\\\").replace("'", "\\'").replace("\n", "\\n") + "'" for cell in row)
        + ")"
    )


def dump(separator=","):
    columns = "".join(f"  `{name}` varchar(100) NOT NULL,\n" for name in YTK_COLUMNS)
    return (
        "-- MySQL dump 10.13\nCREATE TABLE `archives` (\n  `id` bigint,\n  `keyword` varchar(30)\n);\n"
        "INSERT INTO `archives` VALUES (312,'#flood'),(313,'other');\n"
        f"CREATE TABLE `z_312` (\n{columns}  KEY `id` (`id`)\n) ENGINE=MyISAM;\n"
        f"INSERT INTO `z_312` VALUES {sql_tuple(YTK_ROW)}{separator}{sql_tuple(YTK_ROW)};\n-- Dump completed\n"
    ).encode()


def avro(row):
    schema = {"type": "record", "name": "tweets", "fields": [{"name": name, "type": "string"} for name in YTK_COLUMNS]}
    fastavro.writer(
        file := io.BytesIO(), schema, [dict(zip(YTK_COLUMNS, [cell or "NONE" for cell in row], strict=True))]
    )
    return file.getvalue()


YTK_OBJECT = dict(zip(YTK_COLUMNS, YTK_ROW, strict=True))
YTK_FILES = {
    "outfile": outfile(YTK_ROW),
    "outfile with header": outfile(YTK_COLUMNS) + outfile(YTK_ROW),
    "outfile, double-encoded": outfile(YTK_ROW).decode("cp1252").encode(),
    "outfile with commas": ",".join(
        '"' + outfile([cell]).decode()[:-1].replace('"', '\\"') + '"' for cell in YTK_ROW
    ).encode()
    + b"\n",
    "CSV": as_csv([YTK_ROW]),
    "CSV with a trailing separator": as_csv([[*YTK_ROW, ""]]),
    "CSV with a formatted time": as_csv([[*YTK_ROW[:-1], "1,351,539,125"]]),
    "CSV with header": as_csv([YTK_COLUMNS, YTK_ROW]),
    "quoted TSV": as_csv([YTK_ROW], delimiter="\t"),
    "mysqldump": dump(),
    "mysqldump, a row on each line": dump(",\n"),
    "Avro": avro(YTK_ROW),
    "export": json.dumps({"archive_info": {"id": "312"}, "tweets": [YTK_OBJECT]}, indent=1).encode(),
    "export, reordered": json.dumps({"tweets": [YTK_OBJECT], "archive_info": {"id": "312"}}).encode(),
}


@pytest.mark.parametrize("how", YTK_FILES)
def test_yourtwapperkeeper(lake, how):
    assert rows(lake.load("c", file_of(YTK_FILES[how], "Dataset_z_312_tweets.csv")).select(["format", "added"])) == [
        ("yourtwapperkeeper", 1)
    ]
    columns = [
        "id",
        "text",
        "author",
        "author_id",
        "reply_to_author_id",
        "client",
        "lat",
        "lon",
        "hashtags",
        "urls",
        "created_at",
    ]
    wanted = (
        "9",
        TEXT.replace("&quot;", '"'),
        "ada_x",
        "7001",
        None,
        "web",
        37.5,
        -80.25,
        ["Flood"],
        ["http://t.co/aB3"],
        POSTS[0][1],
    )
    assert posts(lake, columns) == [wanted]
    assert lake.describe("c")["number"].to_pylist() == [312]
    lake.select().export("out.avro")
    with Path("out.avro").open("rb") as file:
        (record,) = fastavro.reader(file)
    assert (record["archivesource"], record["profile_image_url"], record["to_user_id"]) == (
        "twitter-search",
        YTK_ROW[8],
        "NONE",
    )


def test_a_dump_describes_its_collection_and_shows_a_cut(lake):
    assert "cut short" in load(lake, dump()[:-100], "cut")["problem"]
    load(lake, dump())
    assert rows(lake.describe("c")) == [("c", "#flood", 312, None, None)]


def test_a_last_line_break_that_pt_archiver_dropped(lake):
    load(
        lake,
        outfile(YTK_ROW)
        + outfile(["twitter-stream", "ends\n", *YTK_ROW[2:4], "10", *YTK_ROW[5:]]).replace(b"\\\n", b"\\"),
    )
    assert posts(lake, ["id", "text"])[1] == ("10", "ends\n")


@pytest.mark.parametrize("order", [1, -1])
def test_an_api_object_replaces_a_table_row_in_either_order(lake, order):
    row = f"id,from_user,text\n{SNOWFLAKE},ada_x,high water \n".encode()
    for content in [row, [tweet(SNOWFLAKE, "high water 🌊 at dawn")]][::order]:
        load(lake, content)
    assert posts(lake, ["text"]) == [("high water 🌊 at dawn",)]


TOOLS = {
    "dmi-tcat": (
        {
            "id": "1",
            "time": "1351539125",
            "created_at": "2012-10-29 19:32:05",
            "from_user_name": "ada_x",
            "text": "a &amp; b",
            "from_user_realname": "Ada",
            "location": "Hill Town",
            "urls": "http://t.co/a",
            "urls_expanded": "http://a.example; http://b.example",
        },
        {
            "author": "ada_x",
            "author_name": "Ada",
            "author_location": "Hill Town",
            "text": "a &amp; b",
            "urls": ["http://a.example", "http://b.example"],
        },
    ),
    "tags": (
        {
            "id_str": "1",
            "from_user": "ada_x",
            "text": "a &amp; b",
            "time": "29/10/2012 20:32:05",
            "created_at": "Mon Oct 29 19:32:05 +0000 2012",
            "geo_coordinates": "loc: 37.5,-80.25",
            "status_url": "",
            "entities_str": '{"user_mentions":[{"screen_name":"bo","id_str":"5"}]}',
        },
        {"text": "a & b", "lat": 37.5, "lon": -80.25, "mention_ids": ["5"], "created_at": POSTS[0][1]},
    ),
    "sfm": (
        {
            "id": "1",
            "parsed_created_at": "",
            "text": "see",
            "tweet_type": "quote",
            "coordinates": "-80.25 37.5",
            "hashtags": "a b",
            "retweet_or_quote_id": "4",
            "retweet_or_quote_screen_name": "bo",
        },
        {"quote_of_id": "4", "quote_of_author": "bo", "lat": 37.5, "hashtags": ["a", "b"]},
    ),
    "twarc-csv": (
        {
            "id": "1",
            "referenced_tweets.retweeted.id": "4",
            "retweeted_username": "bo",
            "text": "a\\nb",
            "author.username": "ada_x",
            "public_metrics.like_count": "3.0",
            "entities.hashtags": '["#a"]',
            "geo.coordinates.coordinates": "[-80.25, 37.5]",
        },
        {"retweet_of_id": "4", "retweet_of_author": "bo", "text": "a\nb", "likes": 3, "hashtags": ["a"], "lon": -80.25},
    ),
    "twitwi": (
        {
            "id": "1",
            "timestamp_utc": "1351539125.0",
            "local_time": "2012-10-29T20:32:05",
            "user_screen_name": "ada_x",
            "user_name": "Ada",
            "text": "#Flood",
            "hashtags": "flood",
            "mentioned_names": "bo|cy",
            "mentioned_ids": "5|6",
        },
        {"created_at": POSTS[0][1], "author_name": "Ada", "hashtags": ["Flood"], "mention_ids": ["5", "6"]},
    ),
    "table": (
        {"tweet_id": "1", "user_username": "ada_x", "text": "hi", "created_at": "2020-05-06T10:00:00.000Z", "id": "77"},
        {"id": "1", "author": "ada_x", "created_at": datetime(2020, 5, 6, 10, tzinfo=UTC)},
    ),
}


@pytest.mark.parametrize("name", TOOLS)
def test_known_tools(lake, name):
    row, wanted = TOOLS[name]
    assert lake.load("c", file_of(as_csv([row, row.values()])))["format"].to_pylist() == [name]
    assert lake.select().search(columns=list(wanted)).to_pylist() == [wanted]


@settings(max_examples=120)
@given(content=st.sampled_from([*SAVED.values(), *YTK_FILES.values()]), data=st.data())
def test_no_damage_to_a_table_raises(tmp_path_factory, content, data):
    start = data.draw(st.integers(0, len(content)))
    damaged = (
        content[:start]
        + data.draw(st.sampled_from([b"", b'"', b"\\", b"\xff", b"\n", b"\0", b"9" * 30]))
        + content[start + data.draw(st.sampled_from([0, 1, 9999])) :]
    )
    row = load(Lake(tmp_path_factory.mktemp("damage") / "lake"), damaged)
    assert row["records"] or row["problem"]


@pytest.mark.parametrize("texts", [['"Hello', "mid", 'end"'], ['"open', '"Hi" she said', 'end"', "\\o/"]])
def test_stray_quotes_in_tab_separated_files_merge_no_rows(lake, texts):
    load(lake, b"id\ttext\n" + "".join(f"{n}\t{text}\n" for n, text in enumerate(texts, 5)).encode(), "plain")
    load(
        lake,
        b"".join(
            outfile(["twitter-stream", text, *YTK_ROW[2:4], str(n), *YTK_ROW[5:]]) for n, text in enumerate(texts, 50)
        ),
        "ytk",
    )
    assert posts(lake, ["text"]) == [(text,) for text in texts * 2]


def test_row_numbers_and_placeholders_merge_nothing(lake):
    for word in ("first", "second"):
        assert load(lake, as_csv([["id", "text"], *([n, f"{word} {n}"] for n in range(1, 151))]))["added"] == 150
    assert (
        load(lake, b"id,text\n-,a\n-,b\n262345678901234000,c\n262345678901234000,d\n262345678901234567,e\n")["added"]
        == 5
    )
    lake.load("few", file_of(b"id,text\n1,a\n2,b\n"))
    assert load(lake, b"id,text\n1,c\n2,d\n", "few")["added"] == 2


def test_no_rows_are_misread_for_want_of_a_header(lake):
    assert "no header" in load(lake, b"a,hello\nb,Tweet\nc,bye\n")["problem"]
    row = load(lake, b"id,text,user\n1,a,x\ntext,id,user\nc,3,z\n")
    assert (row["added"], "another order from line 3" in row["problem"]) == (1, True)


def test_columns_that_qualify_others(lake):
    load(
        lake,
        b'id,date,time,timezone,tweet,hashtags\n7,2012-10-29,22:15:00,-0500,#x #y,"c(""x"", ""y"")"\n8,,,,#x #y,2\n',
    )
    assert posts(lake, ["created_at", "hashtags"]) == [
        (datetime(2012, 10, 30, 3, 15, tzinfo=UTC), ["x", "y"]),
        (None, ["x", "y"]),
    ]


def test_flat_json_is_read_as_a_table(lake):
    load(lake, [{"id": 1, "text": "a", "user": "bo", "date": "2012-10-29", "likes": 4}])
    assert posts(lake, ["id", "author", "created_at", "likes"]) == [("1", "bo", datetime(2012, 10, 29, tzinfo=UTC), 4)]


def test_row_numbers_with_gaps_merge_nothing(lake):
    for word in ("apple", "flood"):
        table = "id,text\n" + "".join(f"{n},{word} {n}\n" for n in range(10, 300) if n % 7)
        assert load(lake, table.encode())["duplicates"] == 0
    load(lake, b"id,text\n500,a\n502,b\n")
    assert load(lake, b"id,text\n500,c\n503,d\n")["added"] == 2


SNOWFLAKE, ITS_TIME = "263000146800640000", datetime(2012, 10, 29, 19, 31, 35, tzinfo=UTC)


@pytest.mark.parametrize(
    ("written", "expected"),
    [
        ("15:31:35", ITS_TIME),
        ("15:31", ITS_TIME.replace(second=0)),
        ("15:07:00", ITS_TIME.replace(hour=15, minute=7, second=0)),
    ],
)
def test_a_local_time_is_put_right_by_its_id(lake, written, expected):
    load(lake, f"id,text,created_at\n{SNOWFLAKE},a,2012-10-29 {written}\n".encode())
    assert values_of(lake, "created_at") == [expected]


def test_json_rows_obey_the_options_and_a_date_that_is_clear(lake):
    def row(number, date):
        return {"tweet_id": number, "text": "a", "date": date, "who": "ada_x"}

    load(lake, [row("1", "25/12/2012 10:00")])
    load(lake, [row("2", "03/04/2012 10:00")], date_order="dmy", column={"author": "who"})
    assert [time.month for time in values_of(lake, "created_at")] == [12, 4] and ids(lake, "from:ada_x") == ["2"]
