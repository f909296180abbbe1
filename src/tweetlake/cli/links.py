"""The commands for links."""

from typing import Any

import click

from tweetlake.cli.options import Call, Decorator, command, say
from tweetlake.cli.progress import counting_bar

_POSITIVE = click.FloatRange(min=0, min_open=True)
_SAMPLE: list[Decorator] = [
    click.option("--sample", type=click.IntRange(min=1), metavar="N", help="Only a random N of the links."),
    click.option("--seed", type=int, default=0, metavar="N", help="The same seed gives every command the same sample."),
]
_CHECKING: list[Decorator] = [
    *_SAMPLE,
    click.option("--retry", is_flag=True, help="Also try the links that failed before."),
    click.option(
        "--deadline",
        type=_POSITIVE,
        metavar="SECONDS",
        help="For a whole link. Default: 15, for a page 30, for Wayback 60.",
    ),
    click.option(
        "--per-host", type=click.IntRange(min=1), metavar="N", help="Requests at once to one host. Default: 2."
    ),
    click.option(
        "--delay", type=click.FloatRange(min=0), metavar="SECONDS", help="Between requests to one host. Default: 0.1."
    ),
    click.option(
        "--allow-private", is_flag=True, help="Follow links to private, loopback and link-local addresses too."
    ),
    click.option("--wayback", metavar="URL", help="The root of another Wayback Machine."),
    click.option("--rate", type=_POSITIVE, metavar="PER_MINUTE", help="Searches of the Wayback Machine. Default: 24."),
]
_SHOWN = ["url", "posts", "final_domain", "state", "status", "archived", "title"]


@click.group()
def links() -> None:
    """Find where links led, whether they live, and whether they were archived."""


def _checking(step: str, about: str) -> click.Command:
    def check(call: Call, **options: Any) -> None:
        selection = call.select()
        with counting_bar("Links") as progress:
            done = selection.links(
                step, progress=progress, **{name: value for name, value in options.items() if value is not None}
            )
        call.show(done)

    check.__doc__ = f"{about}\n\nThis uses the network. It does only what is not yet done, and commits as it goes."
    return command(*_CHECKING, query=True, cuts=False)(check)


@command(*_SAMPLE, query=True)
def list_(call: Call, **options: Any) -> None:
    """List the links of the posts that match QUERY, with what is known about each."""
    table = call.select().links.list(limit=call.limit, **options)
    call.show(table.select(_SHOWN) if call.format == "table" else table)


@command(
    *_SAMPLE,
    click.option("--by", metavar="DIVISION", help="Only total, year, collection or category."),
    query=True,
    own_formats=True,
)
def report(call: Call, **options: Any) -> None:
    """Report on the links of the posts that match QUERY: as a page with -o FILE.html, or as JSON or any table.

    \b
    Example:  tweetlake links report collection:sandy -o links.html
    """
    if call.output and call.output.suffix.lower() in (".html", ".json") and call.requested_format in (None, "html"):
        call.select().links.report(call.output, **options)
        say(f"Wrote {call.output}.")
    else:
        figures = call.select().links.report(limit=call.limit, **options)
        call.show(figures.drop_columns(["title"]) if call.format == "table" else figures)


links.add_command(_checking("resolve", "Follow the links of the posts that match QUERY to their ends."), "resolve")
links.add_command(_checking("archive", "Find the Wayback capture nearest to each link's first post."), "archive")
links.add_command(_checking("pages", "Keep each link's live page, or else its capture, with its text."), "pages")
links.add_command(list_, "list")
links.add_command(report, "report")
