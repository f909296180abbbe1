"""A database's address, and a connection to it. The password goes to the server and nowhere else."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from urllib.parse import parse_qs, unquote, urlsplit

from tweetlake.errors import SourceError, UsageError

PASSWORD_VARIABLE = "TWEETLAKE_MYSQL_PASSWORD"
_FORM = "mysql://USER:PASSWORD@HOST:PORT/DATABASE, with any / ? # or % in the password percent-encoded"
# A load stops reading while it waits for the write lock, and the server must not hang up meanwhile.
_PATIENCE_SECONDS = 24 * 3600


@dataclass(frozen=True)
class Address:
    host: str
    port: int | None
    database: str
    user: str | None
    password: str | None = field(repr=False)
    table: str | None
    option_file: str | None

    @classmethod
    def parse(cls, url: str) -> "Address":
        # No message quotes the URL or passes on an error that might: in a mistyped URL, the password could be anywhere.
        try:
            split_url = urlsplit(url)
            port, database, query = split_url.port, unquote(split_url.path[1:]), parse_qs(split_url.query)
        except ValueError:
            raise UsageError(f"The database's address cannot be read. Write it as {_FORM}.") from None
        if (
            not is_address(url)
            or not (split_url.hostname and database)
            or "@" in split_url.path + split_url.query + split_url.fragment
        ):
            raise UsageError(f"The database's address cannot be read. Write it as {_FORM}.")
        if query.keys() - {"table", "option_file"}:
            raise UsageError("A database's address takes only ?table= and ?option_file=.")
        user, password = (encoded and unquote(encoded) for encoded in (split_url.username, split_url.password))
        return cls(
            split_url.hostname,
            port,
            database,
            user,
            password,
            *(query.get(name, [None])[0] for name in ("table", "option_file")),
        )

    def name(self, table: str | None = None) -> str:
        """The name of the database or table in the ledger and in messages."""
        host = f"[{self.host}]" if ":" in self.host else self.host
        port = f":{self.port}" if self.port not in (None, 3306) else ""
        return f"mysql://{host}{port}/{self.database}" + (f"?table={table}" if table else "")


def is_address(name: object) -> bool:
    return isinstance(name, str) and name.lower().startswith(("mysql:", "mariadb:"))


def quoted(name: str) -> str:
    return "`" + name.replace("`", "``") + "`"


class Connection:
    """A connection that sends and receives text as bytes, exactly as the columns hold it."""

    def __init__(self, connection: Any) -> None:
        self._connection = connection

    def query(self, statement: str | bytes, values: Sequence[object] | None = None) -> list[tuple[Any, ...]]:
        """Rows of a small result, with text decoded."""
        with self._connection.cursor() as cursor:
            cursor.execute(statement, values)
            return [tuple(v.decode(errors="replace") if isinstance(v, bytes) else v for v in row) for row in cursor]

    def stream(self, statement: str, size: int) -> Iterator[list[bytes]]:
        """The one column of a large result, `size` rows at a time."""
        from pymysql.cursors import SSCursor

        cursor = self._connection.cursor(SSCursor)
        cursor.execute(statement)
        while rows := cursor.fetchmany(size):
            yield [row[0] for row in rows]


@contextmanager
def connect(address: Address) -> Iterator[Connection]:
    try:
        import pymysql
        from pymysql.optionfile import Parser
    except ImportError:
        raise SourceError("Reading MySQL needs PyMySQL. Install the extra `mysql`, or `pip install pymysql`.") from None
    from configparser import Error as OptionFileError

    option_file = Path(address.option_file or "~/.my.cnf").expanduser()
    if address.option_file and not option_file.is_file():
        raise SourceError(f"There is no option file {option_file}.")
    connection = None
    try:
        # PyMySQL would send an option file's password as latin1.
        (options := Parser()).read(option_file, "utf-8")
        saved = options.get("client", "password") if options.has_option("client", "password") else ""
        password = address.password or os.environ.get(PASSWORD_VARIABLE) or os.environ.get("MYSQL_PWD") or saved
        connection = pymysql.connect(
            host=address.host,
            port=address.port or 0,
            user=address.user,
            password=password.encode(),
            database=address.database,
            read_default_file=str(option_file) if option_file.is_file() else None,
            charset="utf8mb4",
            use_unicode=False,
            autocommit=True,
            # Strict, so that an archive never cuts a value; and with backslash escapes, which QUOTE writes.
            init_command=(
                "SET sql_mode = 'STRICT_ALL_TABLES', time_zone = '+00:00', group_concat_max_len = 1048576, "
                f"net_write_timeout = {_PATIENCE_SECONDS}, wait_timeout = {_PATIENCE_SECONDS}"
            ),
        )
        yield Connection(connection)
    except OptionFileError:
        raise SourceError(f"The option file {option_file} cannot be read. It needs a section [client].") from None
    except pymysql.Error as error:
        raise SourceError(f"{address.name()} answered: {error.args[-1] if error.args else 'nothing'}") from None
    finally:
        with suppress(pymysql.Error):
            if connection:
                connection.close()
