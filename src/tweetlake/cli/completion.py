"""What a shell offers for the values of arguments and options."""

from collections.abc import Iterable
from contextlib import suppress

import click
from click.shell_completion import CompletionItem

from tweetlake.api.options import Option
from tweetlake.cli.call import lake_named
from tweetlake.errors import TweetlakeError


class Completed(click.types.StringParamType):
    """Text that the library checks, and that a shell completes from the option's choices or from the lake."""

    def __init__(self, option: Option) -> None:
        self._option = option

    def shell_complete(self, ctx: click.Context, param: click.Parameter, incomplete: str) -> list[CompletionItem]:
        values: Iterable[str] = self._option.choices
        with ctx, suppress(TweetlakeError):
            if self._option.name in ("collection", "old"):
                values = lake_named(ctx.params.get("lake")).collections()["collection"].to_pylist()
            elif self._option.metavar == "FIELD":
                values = lake_named(ctx.params.get("lake")).fields()["field"].to_pylist()
        # A shell would put a name on the command line unquoted.
        plain = (value for value in values if value.translate(dict.fromkeys(b"-_.")).isalnum())
        return [CompletionItem(value) for value in plain if value.startswith(incomplete)]
