"""The commands for graphs."""

from tweetlake.api.commands.shared import ENGINE, IMPORTANCE, SEED
from tweetlake.api.options import (
    AS_OF,
    EXACT,
    LIMIT,
    LOCAL,
    PYTHON,
    QUERY,
    TZ,
    Command,
    Option,
    argument,
    path,
    python_only,
    question,
    switch,
)
from tweetlake.model.choices import GRAPH_KINDS, MEASURES, METHODS

_OF_POSTS = (
    argument("kind", "What makes an edge.", choices=GRAPH_KINDS, only="selection"),
    Option(
        "window",
        float,
        "For coshare: how close two shares must be.",
        "SECONDS",
        default=60,
        least=0,
        most=10**12 - 1,
        only="selection",
    ),
    switch("with_retweets", "Count the mentions in retweets too.", only="selection"),
    switch("with_hashtags", "In social, add hashtags as nodes.", only="selection"),
    switch("no_loops", "Leave out edges from a node to itself."),
)
_OF_POSTS_OR_FILE = (
    *_OF_POSTS,
    path("edges", "In place of KIND: a file of `follower followee` pairs.", only="lake", required=True),
    path("vertices", "With --edges: more nodes, one on each line.", only="lake"),
    switch("undirected", "With --edges: each edge runs both ways.", doors=LOCAL, only="lake"),
    *(option._replace(only="selection") for option in (QUERY, TZ, AS_OF)),
)
_RANKING = (
    Option("by", str, "pagerank, followers or importance.", "MEASURE", default="pagerank", choices=MEASURES),
    Option("damping", float, "For PageRank.", "SHARE", default=0.85, least=0, most=1),
    *(option._replace(only="selection") for option in IMPORTANCE),
)
_ITERATIONS = Option("iterations", int, "Stop after N.", "N", least=0, most_served=10_000)
_METHOD = Option("method", str, "leiden, or lpa for label propagation.", "METHOD", choices=METHODS)
_SEED = SEED._replace(most=2**63 - 1)

COMMANDS = [
    question(
        "edges",
        "List the edges that the posts which match QUERY make, the heaviest first.\n\n"
        "KIND is retweet, reply, quote, mention, hashtag, coshare or social.",
        *_OF_POSTS,
        example="edges coshare '#sandy' --window 10",
    ),
    Command(
        "rank",
        "Rank the nodes of a graph, by PageRank unless --by says otherwise.",
        (
            *_OF_POSTS_OR_FILE,
            *_RANKING,
            _ITERATIONS,
            *ENGINE,
            switch("summary", "Only count vertices and edges."),
            LIMIT,
        ),
        "rank retweet '#sandy' --limit 10\nrank --edges follows.txt.gz --iterations 10",
        on=("selection", "lake"),
        served=True,
    ),
    Command(
        "communities",
        "Give each node of a graph its community. The method is leiden, or with --iterations lpa.",
        (*_OF_POSTS_OR_FILE, _METHOD, _ITERATIONS, _SEED, LIMIT),
        on=("selection", "lake"),
        served=True,
    ),
    Command(
        "graph",
        "Draw a graph, or write it for Gephi: -o names a .png, .svg, .pdf, .html, .gexf or .graphml file, or a folder.",
        (
            *_OF_POSTS_OR_FILE,
            path("output", "The file or folder.", doors=PYTHON, required=True),
            python_only("format"),
            EXACT._replace(doors=PYTHON),
            *_RANKING,
            _METHOD._replace(default="leiden"),
            _SEED,
            Option("nodes", int, "Cut the graph to its N most important nodes.", "N", least=1),
            LIMIT._replace(help="The same as --nodes.", doors=LOCAL),
        ),
        "graph retweet '#sandy' -o sandy.png",
        on=("selection", "lake"),
        served=True,
        formats=(),
        documents=("json", "html", "gexf", "graphml", "png", "svg"),
    ),
]
