"""Which tables of a database hold posts, and what the server knows about them."""

import re
from collections import defaultdict
from contextlib import suppress
from typing import Any, NamedTuple

from tweetlake.formats.tables import cells
from tweetlake.formats.tables.layouts import YTK_COLUMNS
from tweetlake.formats.tables.ytk_archives import about_archive
from tweetlake.sources.mysql.server import Connection, quoted

_ARCHIVE = re.compile(r"z_([0-9]+)")
_BIN = re.compile(r"(.+)_tweets")


class Column(NamedTuple):
    name: str
    type: str
    charset: str | None


class DatabaseTable(NamedTuple):
    name: str
    columns: list[Column]
    # Changes whenever the rows do. None if the server cannot tell.
    stamp: str | None
    about: dict[str, Any]
    # DMI-TCAT keeps a tweet's expanded links in a separate table.
    links_table: str | None

    @property
    def names(self) -> list[str]:
        return [column.name for column in self.columns]

    @property
    def is_archive(self) -> bool:
        """Whether this is one of yourTwapperKeeper's tables of posts."""
        return bool(_ARCHIVE.fullmatch(self.name)) and set(self.names) >= set(YTK_COLUMNS)

    @property
    def bin(self) -> str | None:
        """The name of the DMI-TCAT query bin that this table belongs to, if any."""
        match = _BIN.fullmatch(self.name)
        return match[1] if match and set(self.names) >= {"id", "text", "from_user_name", "created_at"} else None

    @property
    def day(self) -> str:
        """SQL for the number of a row's day, by which changes are found."""
        return "`time` DIV 86400" if self.is_archive else "COALESCE(TO_DAYS(`created_at`), 0)" if self.bin else "0"

    def row(self, with_links: bool = False) -> str:
        """SQL for a row as the text of an INSERT's tuple, in the bytes that its columns hold."""
        values = list(map(quoted, self.names))
        if with_links and self.links_table:
            values.append(
                "(SELECT GROUP_CONCAT(COALESCE(NULLIF(u.url_expanded, ''), u.url) ORDER BY u.id SEPARATOR ' ') "
                f"FROM {quoted(self.links_table)} u WHERE u.tweet_id = {quoted(self.name)}.id)"
            )
        listed = ", ".join(f"QUOTE(CAST({value} AS BINARY))" for value in values)
        return f"CAST(CONCAT('(', CONCAT_WS(',', {listed}), ')') AS BINARY)"


def read_catalog(connection: Connection) -> dict[str, DatabaseTable]:
    with suppress(Exception):
        # MySQL 8 would give figures up to a day old. MariaDB has no such setting.
        connection.query("SET information_schema_stats_expiry = 0")
    columns = defaultdict(list)
    for table, *column in connection.query(
        "SELECT table_name, column_name, column_type, character_set_name FROM information_schema.columns "
        "WHERE table_schema = DATABASE() ORDER BY ordinal_position"
    ):
        columns[table].append(Column(*column))
    # These engines count their rows exactly. InnoDB only estimates, so its tables always get a closer look.
    stamps = dict.fromkeys(columns) | {
        name: f"{rows} {size} {updated}"
        for name, rows, size, updated in connection.query(
            "SELECT table_name, table_rows, data_length, update_time FROM information_schema.tables WHERE table_schema "
            "= DATABASE() AND engine IN ('MyISAM', 'Aria') AND update_time < NOW() - INTERVAL 1 SECOND"
        )
    }
    archives = _archives(connection, columns.get("archives", []))
    tables = {}
    for name, listed in columns.items():
        number, links = _ARCHIVE.fullmatch(name), f"{name.removesuffix('_tweets')}_urls"
        about = {"number": cells.count(number[1][:18])} | archives.get(number[1], {}) if number else {}
        has_links = {column.name for column in columns.get(links, [])} >= {"id", "tweet_id", "url", "url_expanded"}
        tables[name] = DatabaseTable(name, listed, stamps[name], about, links if has_links else None)
    return tables


def _archives(connection: Connection, columns: list[Column]) -> dict[str, dict[str, Any]]:
    names = [column.name for column in columns if column.name in ("id", "keyword", "description", "tags")]
    if "id" not in names:
        return {}
    rows = [dict(zip(names, row, strict=True)) for row in connection.query(f"SELECT {', '.join(names)} FROM archives")]
    return {str(row["id"]): about_archive(row) for row in rows}
