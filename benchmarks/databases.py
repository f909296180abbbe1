"""Syncing and moving, against mysqldump and pt-archiver, on a MariaDB that shares the cores."""

import shutil
import tempfile
import time
from pathlib import Path

from benchmarks.formats import write_outfile, ytk_rows
from benchmarks.inputs import MILLION, WORK, full_size
from benchmarks.loading import load_into
from benchmarks.measuring import TWEETLAKE, figure, goal, heading, run_command
from tests.mariadb import PASSWORD, Database, running_server
from tests.programs import require
from tweetlake import Lake

LAKE = WORK / "lake-sync"
_TABLES, _ROWS_IN_EACH = 1000, 100


def _sync(*arguments: object, fresh: bool = True) -> float:
    if fresh:
        shutil.rmtree(LAKE, ignore_errors=True)
    return run_command(TWEETLAKE, "sync", *arguments, "--lake", LAKE).seconds


def _pt_archiver(port: int, name: str, count: int, *options: str) -> float:
    """Measures pt-archiver in rows a second. It needs a key, which yourTwapperKeeper's tables lack."""
    source, target = Database(port, f"{name}_from"), Database(port, f"{name}_to")
    source.add_archive(1, "a")
    source.run(f"INSERT INTO z_1 SELECT * FROM big.z_1 LIMIT {count}")
    source.run("ALTER TABLE z_1 ADD PRIMARY KEY (id)")
    target.add_archive(1, "a")
    address = f"h=127.0.0.1,P={port},u=keeper,p={PASSWORD},t=z_1,D="
    (WORK / "archived").unlink(missing_ok=True)
    command = [
        require("pt-archiver", "percona-toolkit"),
        "--source",
        address + source.name,
        "--dest",
        address + target.name,
    ]
    run = run_command(
        *command, "--file", WORK / "archived", "--where", "1=1", "--no-check-charset", "--no-version-check", *options
    )
    return count / run.seconds


def databases() -> None:
    heading("MySQL, whole commands")
    load_into(LAKE, full_size(MILLION, 1))
    with tempfile.TemporaryDirectory() as folder, running_server(Path(folder)) as port:
        write_outfile(rows := Path(folder, "rows"), ytk_rows(Lake(LAKE), MILLION))
        big = Database(port, "big")
        big.add_archive(1, "big")
        big.run("LOAD DATA INFILE %s INTO TABLE z_1 CHARACTER SET binary", [str(rows)])

        first = _sync(big.url)
        assert len(Lake(LAKE).select()) == MILLION
        dump = Path(folder, "dump.sql")
        dumping = run_command(
            require("mariadb-dump", "mariadb-client"), *big.client_options, f"--result-file={dump}", "big"
        )
        loading = load_into(LAKE, [dump])
        figure(
            f"first sync of {MILLION:,} rows; mysqldump + load",
            f"{first:.1f} s; {dumping.seconds:.1f} + {loading.seconds:.1f} s",
        )
        goal("ratio", first / (dumping.seconds + loading.seconds), 1, at_most=True)

        many = Database(port, "many")
        for number in range(_TABLES):
            many.add_archive(number, f"tag{number}")
            many.run(f"INSERT INTO z_{number} SELECT * FROM big.z_1 LIMIT {number * _ROWS_IN_EACH}, {_ROWS_IN_EACH}")
        time.sleep(2)
        first, second = _sync(many.url), _sync(many.url, fresh=False)
        figure(f"{_TABLES:,} tables of {_ROWS_IN_EACH} rows: first sync, nothing new", f"{first:.1f} s, {second:.2f} s")
        goal("ratio", second / first, 0.1, at_most=True)

        plain = _pt_archiver(port, "plain", MILLION // 20)
        batched = _pt_archiver(port, "batched", MILLION // 20, "--limit", "1000", "--commit-each")
        archive = Database(port, "archive")
        ours = MILLION / _sync(big.url, "--move-to", archive.url)
        assert big.run("SELECT COUNT(*) FROM z_1") + archive.run("SELECT COUNT(*) FROM z_1") == [(0,), (MILLION,)]
        figure("rows a second: sync --move-to", f"{ours:,.0f}")
        figure("pt-archiver; with --limit 1000 --commit-each", f"{plain:,.0f}; {batched:,.0f}")
        goal("times pt-archiver's default", ours / plain, 10)
    shutil.rmtree(LAKE)
