"""Setting up a load that never ends."""

import threading

from tweetlake.errors import UsageError
from tweetlake.formats.json_values import id_at, parse
from tweetlake.formats.mastodon import local_name
from tweetlake.sources.files import LiveSource
from tweetlake.sources.live.jetstream import DEFAULT_SERVER, Jetstream
from tweetlake.sources.live.mastodon_server import MastodonServer
from tweetlake.sources.live.standard_input import StandardInput

# How many of a collection's newest statuses a deletion can still find after a restart.
REMEMBERED_STATUSES = 100_000


def live_source(service: str, server: str | None, tag: str | None, stop: threading.Event) -> LiveSource:
    if service == "mastodon":
        if not server:
            raise UsageError("Name the Mastodon server, as in --server https://mastodon.example.")
        return MastodonServer(server, tag, stop)
    if tag:
        raise UsageError("--tag is for Mastodon. Elsewhere, use --match '#tag'.")
    return Jetstream(server or DEFAULT_SERVER, stop) if service == "bluesky" else StandardInput()


def status_aliases(posts: list[dict[str, object]], source: str) -> dict[str, str]:
    """Maps the server's number of each stored status to its id.

    A deletion names a status by that number, which only the source record has.
    """
    aliases = {}
    for post in reversed(posts):
        if post["source"] == source and isinstance(post["raw"], bytes):
            aliases[local_name(id_at(parse(post["raw"]), "id"))] = str(post["id"])
    return aliases
