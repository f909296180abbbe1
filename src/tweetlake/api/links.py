"""The commands under `links`, as the methods of `selection.links`."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import pyarrow as pa

from tweetlake.api.commands import command
from tweetlake.api.options import PathName
from tweetlake.errors import check_choice
from tweetlake.links.commands import check, report
from tweetlake.query.asked import Asked


class Links:
    """`selection.links("resolve")` and `selection.links.resolve()` are the same."""

    def __init__(self, asked: Callable[[int | None, str | None], Asked], query: str) -> None:
        self._asked, self.query = asked, query

    def __call__(self, name: str, /, *arguments: Any, **options: Any) -> pa.Table:
        check_choice("links command", name, ("resolve", "archive", "pages", "list", "report"))
        return getattr(self, name)(*arguments, **options)

    @command("links resolve")
    def resolve(
        self,
        *,
        sample: int | None = None,
        seed: int = 0,
        retry: bool = False,
        deadline: float | None = None,
        per_host: int = 2,
        delay: float = 0.1,
        allow_private: bool = False,
        wayback: str | None = None,
        rate: float | None = None,
        progress: Callable[[int, int], None] | None = None,
        as_of: int | None = None,
        tz: str | None = None,
    ) -> pa.Table:
        """Follows each link that is unchecked. Returns `state, links, done`."""
        options = sample, seed, retry, deadline, per_host, delay, allow_private, wayback, rate, progress
        return check(self._asked(as_of, tz).selected, "resolve", *options)

    @command("links archive")
    def archive(
        self,
        *,
        sample: int | None = None,
        seed: int = 0,
        retry: bool = False,
        deadline: float | None = None,
        per_host: int = 2,
        delay: float = 0.1,
        allow_private: bool = False,
        wayback: str | None = None,
        rate: float | None = None,
        progress: Callable[[int, int], None] | None = None,
        as_of: int | None = None,
        tz: str | None = None,
    ) -> pa.Table:
        """Finds each link's Wayback capture nearest to its first post. Returns `archived, links, done`."""
        options = sample, seed, retry, deadline, per_host, delay, allow_private, wayback, rate, progress
        return check(self._asked(as_of, tz).selected, "archive", *options)

    @command("links pages")
    def pages(
        self,
        *,
        sample: int | None = None,
        seed: int = 0,
        retry: bool = False,
        deadline: float | None = None,
        per_host: int = 2,
        delay: float = 0.1,
        allow_private: bool = False,
        wayback: str | None = None,
        rate: float | None = None,
        progress: Callable[[int, int], None] | None = None,
        as_of: int | None = None,
        tz: str | None = None,
    ) -> pa.Table:
        """Keeps each link's live page, or else its capture. Returns `origin, links, done`."""
        options = sample, seed, retry, deadline, per_host, delay, allow_private, wayback, rate, progress
        return check(self._asked(as_of, tz).selected, "pages", *options)

    @command("links list")
    def list(
        self,
        *,
        sample: int | None = None,
        seed: int = 0,
        limit: int | None = None,
        as_of: int | None = None,
        tz: str | None = None,
    ) -> pa.Table:
        """What is known about each link, the most posted first."""
        from tweetlake.links.listing import list_links

        return list_links(self._asked(as_of, tz).selected, sample, seed, limit)

    @command("links report")
    def report(
        self,
        output: PathName | None = None,
        *,
        sample: int | None = None,
        seed: int = 0,
        by: str | None = None,
        limit: int | None = None,
        as_of: int | None = None,
        tz: str | None = None,
    ) -> pa.Table:
        """`figure, by, group, value, count, of, share, low, high, title`, or with `by` only those rows.

        `output` names an `.html` or `.json` file for it.
        """
        path = None if output is None else Path(output).expanduser()
        return report(self._asked(as_of, tz), path, sample, seed, by).slice(0, limit)
