"""A real MariaDB on loopback, in a temporary folder. The benchmarks use it too."""

import getpass
import socket
import subprocess
import time
from contextlib import contextmanager

import pymysql

from tests.programs import require

PASSWORD = "p@ss/wörd"
_IN_URL = "p%40ss%2Fw%C3%B6rd"
_ARCHIVE = """(archivesource VARCHAR(100) NOT NULL, text VARCHAR(1000) NOT NULL, to_user_id VARCHAR(100) NOT NULL,
    from_user VARCHAR(100) NOT NULL, id VARCHAR(100) NOT NULL, from_user_id VARCHAR(100) NOT NULL,
    iso_language_code VARCHAR(10) NOT NULL, source VARCHAR(250) NOT NULL, profile_image_url VARCHAR(250) NOT NULL,
    geo_type VARCHAR(30) NOT NULL, geo_coordinates_0 DOUBLE NOT NULL, geo_coordinates_1 DOUBLE NOT NULL,
    created_at VARCHAR(50) NOT NULL, time INT NOT NULL)"""


class Database:
    def __init__(self, port, name):
        self.port, self.name = port, name
        self.url = f"mysql://keeper:{_IN_URL}@127.0.0.1:{port}/{name}"
        self.client_options = ["--no-defaults", "-h127.0.0.1", f"-P{port}", "-ukeeper", f"-p{PASSWORD}"]
        self._connection = pymysql.connect(
            host="127.0.0.1", port=port, user="keeper", password=PASSWORD.encode(), autocommit=True
        )
        self.run(f"CREATE DATABASE IF NOT EXISTS {name}")
        self.run(f"USE {name}")
        # As yourTwapperKeeper does: UTF-8 bytes go into latin1 columns as they are.
        self.run("SET NAMES binary")

    def run(self, statement, values=None):
        with self._connection.cursor() as cursor:
            cursor.execute(statement, values)
            return list(cursor.fetchall())

    def add_archive(self, number, keyword, engine="MyISAM"):
        self.run(
            "CREATE TABLE IF NOT EXISTS archives (id BIGINT, keyword VARCHAR(30), tags VARCHAR(250)) CHARSET latin1"
        )
        self.run("INSERT INTO archives VALUES (%s, %s, 'storms')", (number, keyword))
        self.run(f"CREATE TABLE z_{number} {_ARCHIVE} ENGINE = {engine} CHARSET latin1")

    def insert(self, table, rows):
        with self._connection.cursor() as cursor:
            cursor.executemany(f"INSERT INTO {table} VALUES ({', '.join(['%s'] * 14)})", rows)


@contextmanager
def running_server(folder):
    """Gives the port."""
    server = require("mariadbd", "mariadb-server")
    common = ["--no-defaults", f"--datadir={folder / 'data'}", f"--user={getpass.getuser()}"]
    subprocess.run(
        [require("mariadb-install-db", "mariadb-server"), *common, "--skip-test-db"], check=True, capture_output=True
    )
    (folder / "init.sql").write_text(
        f"SET NAMES utf8mb4;\nGRANT ALL ON *.* TO keeper@'127.0.0.1' IDENTIFIED BY '{PASSWORD}';\n", "utf-8"
    )
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    options = [
        f"--port={port}",
        "--bind-address=127.0.0.1",
        "--socket=socket",
        "--skip-name-resolve",
        f"--init-file={folder / 'init.sql'}",
    ]
    process = subprocess.Popen([server, *common, *options], stderr=subprocess.DEVNULL)
    try:
        while True:
            assert process.poll() is None, "MariaDB did not start"
            try:
                Database(port, "ready")
                break
            except pymysql.OperationalError:
                time.sleep(0.1)
        yield port
    finally:
        process.kill()
        process.wait()
