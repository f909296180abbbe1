"""What a shell offers for the values of arguments and options."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Any

import click
from click.shell_completion import CompletionItem

from tweetlake.errors import TweetlakeError
from tweetlake.model.choices import GRAPH_KINDS


class Suggesting(click.types.StringParamType):
    """Text that the library checks, and that a shell completes from a list or from a question to the lake."""

    def __init__(self, values: str | Callable[[Any], Iterable[str]]) -> None:
        self._values = values

    def shell_complete(self, ctx: click.Context, param: click.Parameter, incomplete: str) -> list[CompletionItem]:
        from tweetlake.cli.options import lake_named

        values: Iterable[str] = ()
        with ctx, suppress(TweetlakeError):
            own = self._values
            values = own.split() if isinstance(own, str) else own(lake_named(ctx.params.get("lake")))
        # A shell would put a name on the command line unquoted.
        plain = (value for value in values if value.translate(dict.fromkeys(b"-_.")).isalnum())
        return [CompletionItem(value) for value in plain if value.startswith(incomplete)]


COLLECTION = Suggesting(lambda lake: lake.collections()["collection"].to_pylist())
FIELD = Suggesting(lambda lake: lake.fields()["field"].to_pylist())
KIND = Suggesting(" ".join(GRAPH_KINDS))
