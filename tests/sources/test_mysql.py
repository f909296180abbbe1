"""Reading, syncing and moving, against a real MariaDB; and what its real tools write."""

import itertools
import subprocess
import threading
import time
from collections import Counter
from pathlib import Path

import pytest

from tests.helpers import COMMAND, cli, ids, load, rows
from tests.mariadb import PASSWORD, Database, running_server
from tests.programs import require
from tweetlake import LoadWarning
from tweetlake.sources.mysql.server import PASSWORD_VARIABLE, Connection

AWKWARD = [
    "high water 🌊 at dawn",
    'it\'s "a", \\ b\\n \\o/',
    "two\nlines\tand a tab\r",
    "a\0b \x1a ', ')",
    "ends\\",
    "Ёж “q”",
    "\\N",
]
_names = itertools.count()


@pytest.fixture(scope="module")
def port(tmp_path_factory):
    with running_server(tmp_path_factory.mktemp("mariadb")) as port:
        yield port


@pytest.fixture
def database(port, monkeypatch, tmp_path):
    monkeypatch.setenv("HOME", str(tmp_path))
    database = Database(port, f"source{next(_names)}")
    database.add_archive(1, "#flood")
    return database


@pytest.fixture
def archive(port):
    return Database(port, f"archive{next(_names)}")


def row(number, text="hello", day=0):
    return (
        "twitter-stream",
        text,
        "",
        "ada_x",
        str(number),
        "70",
        "en",
        "web",
        "",
        "Point",
        37.2296,
        -0.1,
        "",
        1351539125 + day * 86400,
    )


def texts(lake):
    return [text for _, text in sorted(rows(lake.sql("SELECT id::BIGINT, text FROM posts")))]


def test_text_arrives_as_it_was_posted(lake, database):
    database.insert(
        "z_1", [*(row(n, text) for n, text in enumerate(AWKWARD, 1)), row(8, b"caf\xe9 \x80"), row(9, b"cut \xf0\x9f")]
    )
    lake.load("c", f"{database.url}?table=z_1")
    assert texts(lake) == [*AWKWARD, "café €", "cut \ufffd"]
    assert rows(lake.select("id:1").search(columns=["author", "lat", "lon"])) == [("ada_x", 37.2296, -0.1)]
    assert rows(lake.describe("c")) == [("c", "#flood", 1, "storms", None)]


@pytest.mark.parametrize("engine", ["MyISAM", "InnoDB"])
def test_sync_reads_only_the_days_that_changed(lake, database, engine):
    database.add_archive(2, "#flood", engine)
    database.insert("z_2", [row(day + 1, day=day) for day in range(200)] + [row(1)])
    assert rows(lake.sync(database.url).select(["collection", "added", "duplicates"])) == [("flood", 200, 1)]
    assert len(lake.sync(database.url)) == 0
    lake.rename("flood", "water")
    # An old id that arrives late, a new one, and as many rows gone.
    database.run("DELETE FROM z_2 WHERE id IN ('100', '101')")
    database.insert("z_2", [row(900, day=3), row(901, day=200)])
    database.insert("z_1", [row(5)])
    first, second = lake.sync(database.url).to_pylist()
    assert (first["collection"], second["collection"], second["added"]) == ("flood", "water", 2)
    assert second["records"] < 100
    assert len(lake.select("collection:water")) == 202


def test_a_table_at_rest_is_not_scanned(lake, database, monkeypatch):
    database.insert("z_1", [row(1)])
    time.sleep(2.1)
    lake.sync(database.url)
    monkeypatch.setattr("tweetlake.ingest.sync.compare", None)
    assert len(lake.sync(database.url)) == 0


def test_a_tcat_bin_with_an_awkward_name(lake, database):
    columns = "id BIGINT PRIMARY KEY, created_at DATETIME, "
    columns += "from_user_name TEXT, from_user_realname TEXT, text TEXT, retweet_id BIGINT"
    database.run(f"CREATE TABLE `a``b %s_tweets` ({columns}) CHARSET utf8")
    database.run("CREATE TABLE `a``b %s_urls` (id INT, tweet_id BIGINT, url TEXT, url_expanded TEXT)")
    database.run(
        "INSERT INTO `a``b %s_tweets` VALUES (1, '2012-10-29 19:32:05', 'ada_x', 'Ada', 'é http://t.co/a', NULL)"
    )
    database.run("INSERT INTO `a``b %s_urls` VALUES (1, 1, 'http://t.co/a', 'http://a.example/')")
    with pytest.warns(LoadWarning, match="three-byte"):
        assert rows(lake.sync(database.url).select(["collection", "format"])) == [("a-b-s", "dmi-tcat")]
    assert ids(lake, "é from:ada_x domain:a.example since:2012-10-29T19:32:05 -is:retweet") == ["1"]


@pytest.mark.parametrize("moving", [False, True])
def test_no_row_is_missed_while_a_collector_writes(lake, database, archive, moving):
    def collect():
        collector = Database(database.port, database.name)
        for number in range(1, 600):
            collector.insert("z_1", [row(number, day=number * 7 % 50)])
            time.sleep(0.002)

    (thread := threading.Thread(target=collect)).start()
    while thread.is_alive():
        lake.sync(database.url, move_to=archive.url if moving else None)
    lake.sync(database.url, move_to=archive.url if moving else None)
    assert len(lake.select()) == 599
    assert database.run("SELECT COUNT(*) FROM z_1") == [(0 if moving else 599,)]
    assert not moving or archive.run("SELECT COUNT(*), COUNT(DISTINCT id) FROM z_1") == [(599, 599)]


def test_a_move_that_stops_after_any_statement_loses_and_doubles_nothing(lake, database, archive, monkeypatch):
    monkeypatch.setattr("tweetlake.sources.mysql.moving._STATEMENT_BYTES", 300)
    query, everything = Connection.query, Counter()
    for stop in itertools.count(1):
        fresh = [row(stop * 100 + n, text) for n, text in enumerate([*AWKWARD, b"caf\xe9"])]
        database.insert("z_1", [*fresh, fresh[0]])
        everything += Counter(database.run("SELECT * FROM z_1"))
        left = itertools.count(stop - 1, -1)

        def until_stopped(*arguments, left=left):
            result = query(*arguments)
            if not next(left):
                raise KeyboardInterrupt
            return result

        monkeypatch.setattr(Connection, "query", until_stopped)
        try:
            lake.sync(database.url, move_to=archive.url)
            break
        except KeyboardInterrupt:
            monkeypatch.setattr(Connection, "query", query)
        remaining = {found[0].decode() for found in database.run("SELECT CAST(id AS BINARY) FROM z_1")}
        assert {fields[4] for fields in fresh} <= remaining | set(ids(lake) if lake.exists() else [])
        lake.sync(database.url, move_to=archive.url)
        assert (database.run("SELECT * FROM z_1"), Counter(archive.run("SELECT * FROM z_1"))) == ([], everything)
    assert stop > 15
    assert len(lake.select()) == stop * len(fresh)


def test_a_withdrawal_names_the_archive_that_rows_were_moved_to(lake, database, archive):
    database.insert("z_1", [row(1)])
    lake.sync(database.url)
    lake.sync(database.url, move_to=archive.url)
    (named,) = lake.withdraw("load:1")["archives"][0].as_py()
    assert named == f"mysql://127.0.0.1:{archive.port}/{archive.name}"


def test_a_move_refuses_itself_and_an_archive_that_differs(lake, database, archive):
    database.insert("z_1", [row(1)])
    assert "being read" in cli("sync", database.url, "--move-to", database.url, status=2).stderr
    archive.run("CREATE TABLE z_1 (text VARCHAR(5))")
    assert "nothing was moved" in cli("sync", database.url, "--move-to", archive.url, status=1).stderr
    assert database.run("SELECT COUNT(*) FROM z_1") == [(1,)]


def test_the_password_is_taken_from_three_places_and_written_to_none(lake, database, monkeypatch):
    database.insert("z_1", [row(1)])
    bare = f"mysql://keeper@127.0.0.1:{database.port}/{database.name}"
    shown = cli("sync", database.url).output + cli("sync", bare, status=1).output
    shown += cli("sync", bare.replace("keeper", f"keeper:{PASSWORD}"), status=2).output
    shown += cli("load", "c", f"{database.url}?table=z_9", status=1).output
    shown += cli("load", database.url, "c", status=1).output
    Path(".my.cnf").write_text(f'[client]\npassword="{PASSWORD}"\n', "utf-8")
    cli("sync", bare)
    Path(".my.cnf").unlink()
    monkeypatch.setenv(PASSWORD_VARIABLE, PASSWORD)
    cli("sync", bare)
    shown += str(lake.loads().to_pylist()) + str(lake.select().search(raw=True).to_pylist())
    assert "Access denied" in shown
    assert not any(part in shown for part in ("p%40ss", "p@ss", "wörd"))


def test_every_keeps_going(lake, database):
    process = subprocess.Popen(
        [*COMMAND, "sync", database.url, "--every", "1s"], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    )
    try:
        for number in (1, 2):
            database.insert("z_1", [row(number)])
            while not (lake.exists() and len(lake.select()) == number):
                assert process.poll() is None
                time.sleep(0.05)
    finally:
        process.kill()
    assert ids(lake) == ["1", "2"]


def _mysqldump(database, *options):
    command = [require("mariadb-dump", "mariadb-client"), *database.client_options, *options, database.name]
    return subprocess.run(command, check=True, capture_output=True).stdout


def _outfile(database, clause=""):
    database.run(f"SELECT * INTO OUTFILE %s {clause} FROM z_1", [str(Path("out").absolute())])
    return Path("out").read_bytes()


def _pt_archiver(database, *options):
    database.run("ALTER TABLE z_1 ADD PRIMARY KEY (id)")
    source = f"h=127.0.0.1,P={database.port},u=keeper,p={PASSWORD},D={database.name},t=z_1"
    command = [require("pt-archiver", "percona-toolkit"), "--source", source, "--file", "out", "--where", "1=1"]
    subprocess.run([*command, "--no-check-charset", "--no-version-check", *options], check=True, capture_output=True)
    return Path("out").read_bytes()


WRITERS = {
    "mysqldump": _mysqldump,
    "mysqldump as latin1": lambda database: _mysqldump(database, "--default-character-set=latin1"),
    "mysqldump, compact": lambda database: _mysqldump(
        database, "--compact", "--complete-insert", "--skip-extended-insert"
    ),
    "outfile": _outfile,
    "outfile as CSV": lambda database: _outfile(database, "FIELDS TERMINATED BY ',' OPTIONALLY ENCLOSED BY '\"'"),
    "pt-archiver": _pt_archiver,
    "pt-archiver with header": lambda database: _pt_archiver(database, "--header"),
    "pt-archiver as CSV": lambda database: _pt_archiver(database, "--output-format", "csv"),
}


@pytest.mark.parametrize("tool", WRITERS)
def test_what_the_real_tools_write(lake, database, tool):
    awkward = [*AWKWARD, "ends with a break\n", "last"]
    database.insert("z_1", [row(number, text) for number, text in enumerate(awkward, 1)])
    result = load(lake, WRITERS[tool](database))
    assert (result["problem"], result["rejected"]) == (None, 0)
    assert texts(lake) == awkward
