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
# A load stops reading while it waits for its turn to write, and the server must not hang up meanwhile.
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
        # No message quotes the URL, nor passes on one that might: any part of a mistyped one could be the password.
        try:
            parts = urlsplit(url)
            port, database, query = parts.port, unquote(parts.path[1:]), parse_qs(parts.query)
        except ValueError:
            raise UsageError(f"The database's address cannot be read. Write it as {_FORM}.") from None
        if not is_address(url) or not (parts.hostname and database) or "@" in parts.path + parts.query + parts.fragment:
            raise UsageError(f"The database's address cannot be read. Write it as {_FORM}.")
        if query.keys() - {"table", "option_file"}:
            raise UsageError("A database's address takes only ?table= and ?option_file=.")
        user, password = (part and unquote(part) for part in (parts.username, parts.password))
        return cls(
            parts.hostname,
            port,
            database,
            user,
            password,
            *(query.get(name, [None])[0] for name in ("table", "option_file")),
        )

    def name(self, table: str | None = None) -> str:
        """How the ledger and messages name it."""
        host = f"[{self.host}]" if ":" in self.host else self.host
        port = f":{self.port}" if self.port not in (None, 3306) else ""
        return f"mysql://{host}{port}/{self.database}" + (f"?table={table}" if table else "")


def is_address(name: object) -> bool:
    return isinstance(name, str) and name.lower().startswith(("mysql:", "mariadb:"))


def quoted(name: str) -> str:
    return "`" + name.replace("`", "``") + "`"


class Connection:
    """Text comes and goes as bytes, exactly as the columns hold it."""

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
