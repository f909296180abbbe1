"""The command that starts the HTTP service."""

import os
import sys
from typing import Any

import click

from tweetlake.cli.options import lake_named, lake_option, say


@click.command()
@click.option("--port", type=click.IntRange(0, 65535), default=8000, show_default=True, help="0 picks a free one.")
@click.option("--host", default="127.0.0.1", show_default=True, help="Any address but loopback needs a token.")
@click.option(
    "--token", envvar="TWEETLAKE_TOKEN", help="The secret that requests must bring. Default: $TWEETLAKE_TOKEN."
)
@click.option("--team", default="tweetlake", metavar="LINE", help="The first line of /q2 and /q3.")
@click.option("--show-deleted", is_flag=True, help="Let /api and the page show deleted and private posts.")
@click.option(
    "--time-limit",
    type=click.FloatRange(min=0, min_open=True),
    default=60.0,
    metavar="SECONDS",
    help="For a request. Default: 60.",
)
@click.option("--workers", type=click.IntRange(min=1), metavar="N", help="Processes to use. Default: one a core.")
@click.option("--browser/--no-browser", default=None, help="Open the page. Default: from a terminal on a desktop.")
@lake_option
def serve(lake: str | None, browser: bool | None, **options: Any) -> None:
    """Serve the web page, and answer questions at /api/…, /q2 and /q3. No request can write."""
    from tweetlake.web.server import run_server

    has_desktop = sys.platform == "darwin" or bool(os.environ.keys() & {"DISPLAY", "WAYLAND_DISPLAY"})
    opens = sys.stderr.isatty() and has_desktop if browser is None else browser
    run_server(lake_named(lake), say=say, opens_page=opens, **options)
