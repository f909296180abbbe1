"""The questions under /api: their parameters, and the call that answers each."""

from collections.abc import Callable
from importlib import import_module
from operator import attrgetter
from typing import TYPE_CHECKING, Any, NamedTuple

from tweetlake.model.choices import DIVISIONS, GRAPH_KINDS, METHODS, SORTS

if TYPE_CHECKING:
    from tweetlake.api.lake import Lake

MAX_QUERY_CHARACTERS = 10_000
MAX_TERMS = 500
# A regular expression takes linear time, but tests every key of its index.
MAX_REGEXES, MAX_REGEX_CHARACTERS = 8, 300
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
_TABLE_FORMATS = ["json", "jsonl", "csv", "parquet", "xlsx"]
_POST_FORMATS = [*_TABLE_FORMATS, "ids", "raw"]
_GRAPH_FORMATS = ("json", "html", "gexf", "graphml", "png", "svg")


class Parameter(NamedTuple):
    about: str
    # As JSON Schema has it, for the description of the service and for checking requests alike.
    schema: dict[str, Any]
    required: bool = False


def text(about: str, required: bool = False) -> Parameter:
    return Parameter(about, {"type": "string", "maxLength": MAX_QUERY_CHARACTERS}, required)


def choice(about: str, *choices: str, required: bool = False) -> Parameter:
    return Parameter(about, {"type": "string", "enum": list(choices)}, required)


def whole_number(about: str, least: int = 0, most: int = 2**63 - 1, required: bool = False) -> Parameter:
    return Parameter(about, {"type": "integer", "minimum": least, "maximum": most}, required)


def share(about: str) -> Parameter:
    return Parameter(about, {"type": "number", "minimum": 0, "maximum": 1})


def switch(about: str) -> Parameter:
    return Parameter(about, {"type": "boolean"})


class Question(NamedTuple):
    about: str
    # Takes the lake and the parameters that were given, and gives a table or a stream.
    ask: Callable[..., Any]
    parameters: dict[str, Parameter]
    # The formats in which the answer is no table, but a file that `ask` writes to `output`.
    documents: tuple[str, ...] = ()


_EXPLAIN = {"explain": switch("Gives the command and the Python line for this answer instead.")}


def _paged(formats: list[str]) -> dict[str, Parameter]:
    return {
        "limit": whole_number(
            f"The rows in a page: {DEFAULT_PAGE} by default, and {MAX_PAGE:,} at most. It cuts a download."
        ),
        "offset": whole_number("The rows to pass over.", most=MAX_OFFSET),
        "format": choice("Any but json gives the whole result as a download.", *formats),
        "download": switch("Gives the whole result in json too."),
        "exact": switch("In CSV, puts no ' before text that a spreadsheet would run."),
        **_EXPLAIN,
    }


_AS_OF = {"as_of": whole_number("Answers from the lake as it was after this load.")}
_QUERY = {"q": text("The query. Empty selects all posts."), "tz": text("The zone of dates and periods."), **_AS_OF}
_MASK = {"mask": switch("Stars out banned words.")}
_SAMPLE = {"sample": whole_number("Only a random so many links.", 1), "seed": whole_number("For the sample.")}
_POSTS = {
    "pages": switch("Gives linked pages instead."),
    "columns": text("Only these columns, with commas between."),
    "raw": switch("Adds the source record."),
    **_MASK,
}
_WEIGHTS = text("For importance, as in followers=0.5,url=0.4.")
_GRAPH = {
    "kind": choice("The edges.", *GRAPH_KINDS, required=True),
    "window": Parameter("For coshare, in seconds.", {"type": "number", "minimum": 0, "maximum": 10**9}),
    "with_retweets": switch("Counts the mentions in retweets too."),
    "with_hashtags": switch("In social, adds hashtags as nodes."),
    "no_loops": switch("Leaves out edges from a node to itself."),
}
_ITERATIONS = whole_number("Stops after this many.", most=10_000)
_COLLECTION = {"collection": text("Only this collection."), **_AS_OF}


def _of_lake(about: str, method: str, **parameters: Parameter) -> Question:
    return Question(about, lambda lake, **given: getattr(lake, method)(**given), parameters | _paged(_TABLE_FORMATS))


def _of_selection(about: str, method: str, fixed: dict[str, Any] | None = None, /, **parameters: Parameter) -> Question:
    def ask(lake: "Lake", q: str = "", as_of: int | None = None, tz: str | None = None, **given: Any) -> Any:
        return attrgetter(method)(lake.select(q, as_of=as_of, tz=tz))(**(fixed or {}) | given)

    return Question(about, ask, parameters | _QUERY | _paged(_TABLE_FORMATS))


_EXPORT = _of_selection("Downloads the posts in the order of loading.", "batches", None, **_POSTS)
_REPORT = _of_selection(
    "The link report's figures, or its page.",
    "links.report",
    by=choice("Only this division.", *DIVISIONS),
    **_SAMPLE,
)
_DRAWING = {
    **_GRAPH,
    **_QUERY,
    **_EXPLAIN,
    "nodes": whole_number("Cuts the graph to so many nodes.", 1),
    "format": choice("The kind of file.", *_GRAPH_FORMATS),
}
QUESTIONS = {
    "selection": Question(
        "For the page: a query's size, terms and fault, and the operators that it may use.",
        lambda lake, **given: import_module("tweetlake.web.overview").overview(lake, **given),
        _QUERY,
    ),
    "fields": _of_lake("The indexes that queries and `top` can name.", "fields"),
    "collections": _of_lake("The collections, with their sizes and spans.", "collections", **_AS_OF),
    "describe": Question(
        "What is known about a collection.",
        lambda lake, collection, limit: lake.describe(collection),
        {"collection": text("Its name.", required=True), **_paged(_TABLE_FORMATS)},
    ),
    "loads": _of_lake("Each source of each load, with every record counted.", "loads", **_COLLECTION),
    "rejects": _of_lake("The records that could not be read, and why.", "rejects", **_COLLECTION),
    "search": _of_selection(
        "The posts.",
        "batches",
        {"sort": "newest"},
        sort=choice("The order.", *SORTS),
        weights=_WEIGHTS,
        matches=switch("Adds where the query's words start and end in the text."),
        **_POSTS,
    ),
    "count": _of_selection(
        "How many posts there are, in all or by period.",
        "count",
        by=choice("The period.", "hour", "day", "week", "month", "year", "auto"),
        per=text("Within each period, counts each value of this field."),
        gaps=switch("Adds the column `gap` to a timeline."),
    ),
    "gaps": _of_selection("Outages, limit notices and unlikely silences.", "gaps"),
    "top": _of_selection(
        "The posts for each value of a field, most first.",
        "top",
        field=text("An index, such as hashtag.", required=True),
        span=switch("Adds the times of each value's first and last post."),
        prefix=text("Only the values that start with it."),
        **_MASK,
    ),
    "related": _of_selection(
        "The hashtags that are used together with one.",
        "related",
        hashtag=text("The tag.", required=True),
        threshold=share("The lowest Jaccard index to list."),
        **_MASK,
    ),
    "topics": _of_selection("The topic words.", "topics", None, **_MASK),
    "themes": _of_selection(
        "The themes of a topic model. They are not saved.",
        "themes",
        count=whole_number("How many.", 2, 100),
        seed=whole_number("For what is random.", most=2**32 - 1),
    ),
    "similar": _of_lake(
        "A user's contacts, the most alike first.",
        "similar",
        user_id=text("The account's id.", required=True),
        type=choice("Which contacts count.", "reply", "retweet", "both"),
        phrase=text("Favours contacts whose posts hold this text."),
        hashtag=text("Favours contacts whose posts have this tag."),
        **_MASK,
        **_AS_OF,
    ),
    "thread": _of_lake(
        "The posts that replies tie to one, the oldest first.",
        "thread",
        post_id=text("The post's id.", required=True),
        **{name: parameter for name, parameter in _POSTS.items() if name != "pages"},
        **_AS_OF,
    ),
    "grid": _of_selection(
        "The posts that have a point, in the cells of a grid.",
        "grid",
        cell=Parameter("A cell's width in degrees.", {"type": "number", "minimum": 1e-6, "maximum": 360}),
    ),
    "graph": _of_selection("A graph, laid out.", "graph")._replace(parameters=_DRAWING, documents=_GRAPH_FORMATS),
    "edges": _of_selection("A graph's edges, the heaviest first.", "edges", None, **_GRAPH),
    "rank": _of_selection(
        "A graph's nodes, the highest rank first.",
        "rank",
        None,
        **_GRAPH,
        by=choice("The measure.", "pagerank", "followers", "importance"),
        iterations=_ITERATIONS,
        damping=share("For PageRank."),
        summary=switch("Only counts vertices and edges."),
        weights=_WEIGHTS,
    ),
    "communities": _of_selection(
        "Each node's community.",
        "communities",
        None,
        **_GRAPH,
        method=choice("The method.", *METHODS),
        iterations=_ITERATIONS,
        seed=whole_number("For what is random."),
    ),
    "links/list": _of_selection("What is known about each link.", "links.list", None, **_SAMPLE),
    "links/report": _REPORT._replace(
        parameters=_REPORT.parameters | _paged([*_TABLE_FORMATS, "html"]), documents=("html",)
    ),
    "wordlist": Question(
        "One of the lake's word lists.",
        lambda lake, kind, limit: lake.wordlist(kind),
        {"kind": choice("Which.", "stop", "banned", "popular", required=True), **_paged(_TABLE_FORMATS)},
    ),
    "withdrawals": _of_lake("What has been withdrawn, when and why.", "withdrawals"),
    "index/list": _of_lake("The indexes of the user's own.", "index_list"),
    "index/scan": _of_selection(
        "The entries of an index of the user's own.",
        "index_batches",
        name=text("The index.", required=True),
        key=text("Only these keys: a list, a range or a /regex/."),
        where=Parameter("FIELD=VALUES, for a field, the order or id.", {"type": "array", "items": {"type": "string"}}),
    ),
    "export": _EXPORT._replace(parameters=_EXPORT.parameters | _paged(_POST_FORMATS)),
}

_NUMBER = -(2**63), 2**63 - 1
# The parameters of the plain-text requests.
PLAIN = {
    "/health": {},
    "/q2": {
        "user_id": text("The account's id.", required=True),
        "type": choice("Which contacts count.", "reply", "retweet", "both", required=True),
        "phrase": text("Favours contacts whose posts hold this text.", required=True),
        "hashtag": text("Favours contacts whose posts have this tag.", required=True),
    },
    "/q3": {
        "uid_start": whole_number("The first author id.", *_NUMBER, required=True),
        "uid_end": whole_number("The last author id.", *_NUMBER, required=True),
        "time_start": whole_number("The first second, in Unix time.", *_NUMBER, required=True),
        "time_end": whole_number("The last second.", *_NUMBER, required=True),
        "n1": whole_number("How many words to give.", required=True),
        "n2": whole_number("How many posts to give.", required=True),
    },
}
