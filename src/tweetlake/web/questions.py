"""What each address takes: the declared commands that are served, with paging, and the plain-text requests."""

from operator import attrgetter
from typing import TYPE_CHECKING, Any

from tweetlake.api.commands import COMMANDS
from tweetlake.api.commands.questions import CONTACTS
from tweetlake.api.options import AS_OF, EXACT, HTTP, LIMIT, QUERY, TZ, Command, Option, switch

if TYPE_CHECKING:
    from tweetlake.api.lake import Lake

DEFAULT_PAGE, MAX_PAGE = 100, 10_000
# A page costs as much as all those before it.
MAX_OFFSET = 1_000_000
MEDIA_TYPES = {
    "json": "application/json",
    "jsonl": "application/x-ndjson",
    "csv": "text/csv; charset=utf-8",
    "parquet": "application/vnd.apache.parquet",
    "xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
    "ids": "text/plain; charset=utf-8",
    "raw": "application/x-ndjson",
    "html": "text/html; charset=utf-8",
    "gexf": "application/gexf+xml",
    "graphml": "application/graphml+xml",
    "png": "image/png",
    "svg": "image/svg+xml",
}

Parameters = dict[str, Option]
_Q = QUERY._replace(name="q")
_PAGING = (
    LIMIT._replace(
        help=f"The rows in a page: {DEFAULT_PAGE} by default, and {MAX_PAGE:,} at most. It cuts a download."
    ),
    Option("offset", int, "The rows to pass over.", least=0, most=MAX_OFFSET),
    switch("download", "Give the whole result in json too."),
    EXACT,
)
_EXPLAIN = switch("explain", "Give the command and the Python line for this answer instead.")


def _parameters(command: Command) -> Parameters:
    form = Option(
        "format", str, "Any but json gives the whole result as a download.", choices=command.formats + command.documents
    )
    declared = (_Q if option.name == "query" else option for option in command.offered(HTTP).values())
    return {option.name: option for option in (*declared, *(_PAGING if command.formats else ()), form, _EXPLAIN)}


# By their address below /api.
SERVED = {name.replace(" ", "/"): command for name, command in COMMANDS.items() if command.served}
# It is no command, and serves only the page.
OVERVIEW = "selection"
PARAMETERS = {name: _parameters(command) for name, command in SERVED.items()}
PARAMETERS[OVERVIEW] = {option.name: option for option in (_Q, TZ, AS_OF)}


def ask(lake: "Lake", name: str, given: dict[str, Any]) -> Any:
    """Calls a command's method, and gives its table or stream."""
    command = SERVED[name]
    declared = {option.name: option.default for option in command.offered(HTTP).values() if not option.required}
    options = declared | given
    if "limit" not in declared:
        options.pop("limit", None)
    target: Any = lake
    if command.on[0] == "selection":
        del options["query"]
        target = lake.select(options.pop("q", ""), as_of=options.pop("as_of"), tz=options.pop("tz"))
    return attrgetter(command.stream or command.method)(target)(**options)


def _number(name: str, help: str, least: int | None = None) -> Option:
    return Option(name, int, help, least=least, required=True)


PLAIN: dict[str, Parameters] = {
    "/health": {},
    "/q2": {option.name: option._replace(required=True, default=None) for option in CONTACTS},
    "/q3": {
        option.name: option
        for option in (
            _number("uid_start", "The first author id."),
            _number("uid_end", "The last author id."),
            _number("time_start", "The first second, in Unix time."),
            _number("time_end", "The last second."),
            _number("n1", "How many words to give.", 0),
            _number("n2", "How many posts to give.", 0),
        )
    },
}
