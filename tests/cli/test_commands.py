"""The command line, and the files that it writes."""

import csv
import gzip
import io
import json
import os
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import openpyxl
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.helpers import COMMAND, cli, file_of, ids, lines, load, on_a_terminal, tweet
from tweetlake import Lake, QueryError
from tweetlake.output.cells import plain_values

AWKWARD = ['a\nb\r"c", d', "=1+1", "@ada_x hi", "-1", "+1", "\tx", "<r>&</r>", "é 🌊 \x1b[31m \x9b0m"]
BIG_ID = 1234567890123456789


@pytest.fixture
def filled(lake):
    days = [f"Mon Oct {day} 12:00:00 +0000 2012" for day in (27, 29, 29, 30)]
    load(lake, [tweet(n, f"flood #sandy #t{n % 2} $GE", created_at=days[n % 4]) for n in range(30)], "sandy")
    load(lake, [tweet(BIG_ID + n, text) for n, text in enumerate(AWKWARD)], "awkward")
    return lake


def csv_rows(data):
    return list(csv.DictReader(io.StringIO(data.decode(), newline="")))


@pytest.mark.parametrize(
    ("arguments", "ask"),
    [
        (["collections"], lambda lake: lake.collections()),
        (["loads"], lambda lake: lake.loads()),
        (["search", "-#t0", "flood", "--limit", "3"], lambda lake: lake.select("#t1").search(limit=3)),
        (["count", "-flood", "--as-of", "1"], lambda lake: lake.select("-flood", as_of=1).count()),
        (["count", "--by=day", "--per", "hashtag"], lambda lake: lake.select().count(by="day", per="hashtag")),
        (["top", "hashtag", "-#t0 -has:links", "--span"], lambda lake: lake.select("#t1").top("hashtag", span=True)),
        (["related", "#t0"], lambda lake: lake.select().related("t0")),
        (
            ["sql", "SELECT lang, sum(line) AS n FROM posts GROUP BY 1"],
            lambda lake: lake.sql("SELECT null AS lang, 501 AS n"),
        ),
    ],
)
def test_python_and_the_command_give_the_same_table(filled, arguments, ask):
    table = ask(filled)
    columns = [plain_values(column.combine_chunks()) for column in table.columns]
    wanted = [dict(zip(table.column_names, row, strict=True)) for row in zip(*columns, strict=True)]
    assert wanted
    assert json.loads(cli(*arguments, "--format", "json").stdout) == wanted
    assert list(map(json.loads, cli(*arguments, "--format", "jsonl").stdout.splitlines())) == wanted
    assert list(csv_rows(cli(*arguments, "--format", "csv").stdout_bytes)[0]) == table.column_names
    cli(*arguments, "-o", "out.parquet")
    assert len(pq.read_table("out.parquet")) == len(table)


def test_json_has_ids_as_strings_and_times_in_utc(filled):
    (post,) = json.loads(cli("search", f"id:{BIG_ID}", "--format", "json").stdout)
    assert (post["id"], post["created_at"], post["likes"], "raw" in post) == (
        str(BIG_ID),
        "2012-10-29T12:00:00Z",
        None,
        False,
    )
    assert cli("search", "nothing", "--format", "json").stdout == "[]\n"


def test_a_table_shows_twenty_rows_and_says_how_many_there_are(filled):
    for arguments in (["search", "flood"], ["top", "id", "flood"], ["sql", "SELECT * FROM range(30)"]):
        shown = cli(*arguments).stdout.splitlines()
        assert (len(shown), shown[-1].startswith("The first 20 of 30 rows")) == (22, True)
    assert len(cli("search", "flood", "--limit", "25").stdout.splitlines()) == 26


def test_csv_keeps_text_and_makes_formulas_inert(filled):
    cli("export", "collection:awkward", "-o", "safe.csv")
    cli("export", "collection:awkward", "-o", "exact.csv", "--exact")
    assert [row["text"] for row in csv_rows(Path("exact.csv").read_bytes())] == AWKWARD
    inert = [AWKWARD[0], "'=1+1", "'@ada_x hi", "'-1", "'+1", "'\tx", *AWKWARD[6:]]
    assert [row["text"] for row in csv_rows(Path("safe.csv").read_bytes())] == inert


def test_xlsx_holds_ids_and_text_as_text(filled):
    cli("search", "collection:awkward", "--columns", "id,text,line", "-o", "out.xlsx")
    _, *cells = openpyxl.load_workbook("out.xlsx").active.iter_rows()
    assert {tuple(cell.data_type for cell in row) for row in cells} == {("s", "s", "n")}
    assert [cell.value for cell in cells[-2]] == [str(BIG_ID + 1), "=1+1", 2]
    assert cells[1][1].value == "<r>&</r>"


def test_raw_and_ids_exports(lake):
    content = lines(*map(tweet, (3, 1, 2)))
    load(lake, content)
    assert cli("export", "--format", "raw").stdout_bytes == content
    cli("export", "-o", "ids.txt.gz", "--limit", "2")
    assert gzip.decompress(Path("ids.txt.gz").read_bytes()) == b"3\n1\n"


def test_a_raw_export_of_a_page_loads_back_whole(lake):
    page = {
        "data": [{"id": "2", "text": "hi", "author_id": "7"}],
        "includes": {"users": [{"id": "7", "username": "bo"}]},
    }
    load(lake, json.dumps(page, indent=1).encode())
    lake.select().export("back.jsonl", format="raw")
    load(lake, Path("back.jsonl"), "again")
    assert ids(lake, "collection:again from:bo") == ["2"]


def test_a_failed_export_leaves_no_file(filled):
    max(filled.path.glob("posts/*.parquet"), key=lambda path: path.stat().st_mtime_ns).write_bytes(b"")
    Path("out").mkdir()
    assert "missing or damaged" in cli("export", "-o", "out/posts.csv", status=1).stderr
    assert list(Path("out").iterdir()) == []


@pytest.mark.parametrize(
    "arguments", [["count", "--by", "day"], ["count", "--by", "day", "--per", "hashtag"], ["top", "hashtag"]]
)
def test_charts_carry_their_query_and_load(filled, arguments):
    cli(*arguments, "$GE OR $x", "-o", "chart.svg")
    cli(*arguments, "-o", "chart.png")
    text = " ".join(ElementTree.parse("chart.svg").getroot().itertext())
    assert "$GE OR $x" in text
    assert "30 posts as of step 2" in text
    assert Path("chart.png").read_bytes().startswith(b"\x89PNG")


def test_a_terminal_shows_the_query_and_bars(filled):
    shown = on_a_terminal("count", "flood #t0 OR #t1", "--by", "day").splitlines()
    assert shown[0] == "(flood AND #t0) OR #t1: 30 posts"
    assert [line.count("█") for line in shown[2:]] == [26, 0, 50, 23]


@pytest.mark.parametrize("name", ["table", "json", "csv"])
def test_a_post_cannot_act_on_the_terminal(filled, name):
    shown = on_a_terminal("search", "collection:awkward", "--format", name)
    assert "\\u009b" in shown
    assert not {"\x1b", "\x9b", "\r"} & set(shown)


def test_a_load_shows_progress_on_a_terminal():
    shown = on_a_terminal("load", "c", file_of(lines(tweet(1))))
    assert "Loading" in shown
    assert "Created a lake" in shown


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["count", "form:ada"], "Did you mean 'from'?"),
        (["count", "collection:sandi"], "Did you mean 'sandy'?"),
        (["count", "is:retwet"], "Did you mean 'is:retweet'?"),
        (["count", "category:storms"], "no category"),
        (["count", "(a OR b"], "not closed"),
        (["count", "a OR"], "lacks a term"),
        (["count", '"a b'], "quotation mark"),
        (["count", "from: ada"], "needs a value"),
        (["count", "since:29/10/2012"], "as in 2012-10-29"),
        (["count", "id:9..3"], "ends before it starts"),
        (["count", "hashtag:/(/"], "regular expression"),
        (["count", "bbox:1,2,3"], "four numbers"),
        (["count", "!!"], "no letters or digits"),
        (["count", "(" * 5000 + "a"], "nested deeper"),
        (["count", "--by", "days"], "Did you mean 'day'?"),
        (["count", "--per", "hashtag"], "--by day"),
        (["count", "--tz", "Europe/Amsterdan"], "Did you mean 'Europe/Amsterdam'?"),
        (["count", "--limt", "3"], "--limit"),
        (["count", "-o", "out.doc"], "--format"),
        (["top", "hashtags"], "Did you mean 'hashtag'?"),
        (["search", "--sort", "relevance"], "needs a word"),
        (["search", "--columns", "txt"], "Did you mean 'text'?"),
        (["sql", "COPY posts TO 'stolen.csv'"], "only reads"),
        (["sql", "SELECT 1; DROP VIEW posts"], "only reads"),
        (["sql", "SELECT nothing FROM posts"], "nothing"),
        (["undo", "sandy"], "--yes"),
        (["load", "tweets/a.json", "."], "cannot name a collection"),
    ],
)
def test_wrong_usage_is_explained(filled, arguments, message):
    result = cli(*arguments, status=2)
    assert message in result.stderr
    assert result.stdout.strip() == ""


@pytest.fixture(scope="module")
def tiny(tmp_path_factory):
    lake = Lake(tmp_path_factory.mktemp("tiny") / "lake")
    load(lake, file_of(lines(tweet(1, "a #b http://c.example")), lake.path.with_name("in")))
    return lake


PIECES = [
    *'ab1 ()-"*#@$:,/\\é東“”\0',
    "..",
    " OR ",
    "AND",
    "id:",
    "since:",
    "url:",
    "domain:",
    "bbox:",
    "load:",
    "word:",
    "lat:",
    "9" * 20,
]


@settings(max_examples=1500)
@given(st.lists(st.sampled_from(PIECES), max_size=7).map("".join))
def test_any_query_gives_an_answer_or_a_query_error(tiny, query):
    try:
        selection = tiny.select(query)
    except QueryError:
        return
    assert len(tiny.select(str(selection))) == len(selection)


def test_only_a_load_creates_a_lake(monkeypatch):
    assert "no lake at" in cli("count", status=1).stderr
    assert "no lake at" in cli("compact", status=1).stderr
    assert list(Path().iterdir()) == []
    monkeypatch.setenv("TWEETLAKE_LAKE", "from [the] env's")
    assert "Created a lake" in cli("load", "c", file_of(lines(tweet(1)))).stderr
    monkeypatch.setenv("TWEETLAKE_LAKE", "elsewhere")
    assert cli("--lake", "from [the] env's", "sql", "SELECT id FROM posts", "--format", "csv").stdout.split() == [
        "id",
        "1",
    ]


def test_undo_asks_first(filled):
    assert "Take load 2 out of awkward, with its 8 posts?" in cli("undo", "awkward", input="y\n").stderr
    assert len(filled.select()) == 30


def test_the_demo_says_that_it_is_made_up_and_spares_real_lakes(filled):
    assert "made up" in cli("demo", "--posts", "2000").stdout
    assert len(Lake("demo-lake").select()) == 2000
    assert "holds other posts" in cli("demo", "--lake", "lake", status=2).stderr


def test_a_closed_pipe_is_no_error(filled):
    process = subprocess.Popen(
        [*COMMAND, "sql", "FROM range(1000000)", "--format", "csv"], stdout=subprocess.PIPE, stderr=subprocess.PIPE
    )
    process.stdout.close()
    assert (process.stderr.read(), process.wait()) == (b"", 0)


@pytest.mark.parametrize(("arguments", "unwanted"), [(["--help"], "numpy"), (["count", "#sandy"], "deltalake")])
def test_short_commands_import_little(filled, arguments, unwanted):
    result = subprocess.run(
        [sys.executable, "-X", "importtime", *COMMAND[1:], *arguments], capture_output=True, text=True, check=True
    )
    imported = {line.split("|")[-1].strip() for line in result.stderr.splitlines()}
    assert "click" in imported
    assert not imported & {unwanted, "duckdb", "rich", "pyarrow.compute", "pyarrow.parquet"}


@pytest.mark.parametrize(
    ("by", "name"), [("year", "2012"), ("month", "2012-10"), ("week", "2012-10-29"), ("hour", "2012-10-29T12:00:00Z")]
)
def test_each_period_has_its_name(lake, by, name):
    load(lake, [tweet(1)])
    assert lake.select().count(by).to_pylist() == [{"period": name, "count": 1}]


@pytest.mark.parametrize(
    ("typed", "offered"),
    [
        ("sea", ["search"]),
        ("links re", ["report", "resolve"]),
        ("count x --b", ["--by"]),
        ("count x --by w", ["week"]),
        ("top hash", ["hashtag"]),
        ("loads ", ["sandy"]),
        ("loads --lake nowhere ", []),
        ("search -is:retweet --sort r", ["relevance"]),
    ],
)
def test_a_shell_completes(lake, typed, offered):
    for name in ("sandy", "a b"):
        load(lake, [tweet(1)], name)
    words = f"tweetlake {typed}"
    asking = {"_TWEETLAKE_COMPLETE": "bash_complete", "COMP_WORDS": words, "COMP_CWORD": str(words.count(" "))}
    printed = subprocess.run(COMMAND, env=os.environ | asking, capture_output=True, text=True, check=True).stdout
    assert [line.removeprefix("plain,") for line in printed.split()] == offered


def test_a_notebook_shows_posts_as_text(lake):
    assert lake._repr_html_() is None
    load(lake, [tweet(1, "<b>$A</b>")], "sandy")
    assert ">sandy</td>" in lake._repr_html_()
    assert "&lt;b&gt;$A&lt;/b&gt;" in lake.select("a")._repr_html_()
