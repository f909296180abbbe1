"""The commands for links."""

from tweetlake.api.commands.shared import PROGRESS
from tweetlake.api.options import AS_OF, PYTHON, QUERY, TZ, Command, Option, path, question, switch
from tweetlake.model.choices import DIVISIONS

_SAMPLE = (
    Option("sample", int, "Only a random N of the links.", "N", least=1),
    Option("seed", int, "The same seed gives every command the same sample.", "N", default=0),
)


def _checking(step: str, about: str) -> Command:
    options = (
        *_SAMPLE,
        switch("retry", "Also try the links that failed before."),
        Option("deadline", float, "For a whole link. Default: 15, for a page 30, for Wayback 60.", "SECONDS", above=0),
        Option("per_host", int, "Requests at once to one host.", "N", default=2, least=1),
        Option("delay", float, "Between requests to one host.", "SECONDS", default=0.1, least=0),
        switch("allow_private", "Follow links to private, loopback and link-local addresses too."),
        Option("wayback", str, "The root of another Wayback Machine.", "URL"),
        Option("rate", float, "Searches of the Wayback Machine. Default: 24.", "PER_MINUTE", above=0),
        PROGRESS,
        QUERY,
        TZ,
        AS_OF,
    )
    about += "\n\nThis uses the network. It does only what is not yet done, and commits as it goes."
    return Command(f"links {step}", about, options, on=("selection",))


COMMANDS = [
    _checking("resolve", "Follow the links of the posts that match QUERY to their ends."),
    _checking("archive", "Find the Wayback capture nearest to each link's first post."),
    _checking("pages", "Keep each link's live page, or else its capture, with its text."),
    question("links list", "List the links of the posts that match QUERY, with what is known about each.", *_SAMPLE),
    question(
        "links report",
        "Report on the links of the posts that match QUERY: as a page with -o FILE.html, or as JSON or any table.",
        path("output", "An .html or .json file.", doors=PYTHON),
        *_SAMPLE,
        Option("by", str, "Only total, year, collection or category.", "DIVISION", choices=DIVISIONS),
        documents=("html",),
        example="links report collection:sandy -o links.html",
    ),
]
