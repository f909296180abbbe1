"""The commands for graphs."""

from typing import Any

import click

from tweetlake.cli.completion import KIND
from tweetlake.cli.options import ENGINE, Call, Decorator, command, say
from tweetlake.errors import UsageError

_OF_POSTS: list[Decorator] = [
    click.option(
        "--window", type=float, metavar="SECONDS", help="For coshare: how close two shares must be. Default: 60."
    ),
    click.option("--with-retweets", is_flag=True, help="Count the mentions in retweets too."),
    click.option("--with-hashtags", is_flag=True, help="In social, add hashtags as nodes."),
    click.option("--no-loops", is_flag=True, help="Leave out edges from a node to itself."),
]
_OF_EITHER: list[Decorator] = [
    click.argument("kind", type=KIND, required=False),
    *_OF_POSTS,
    click.option(
        "--edges", type=click.Path(), metavar="FILE", help="In place of KIND: a file of `follower followee` pairs."
    ),
    click.option("--vertices", type=click.Path(), metavar="FILE", help="With --edges: more nodes, one on each line."),
    click.option("--undirected", is_flag=True, help="With --edges: each edge runs both ways."),
]
IMPORTANCE: list[Decorator] = [
    click.option("--weights", metavar="NAME=N,…", help="For importance, as in followers=0.5,url=0.4."),
    click.option(
        "--accounts", type=click.Path(), metavar="FILE", help="For importance: a table of the counts that posts lack."
    ),
]
_RANKING: list[Decorator] = [
    click.option("--by", metavar="MEASURE", help="pagerank (the default), followers or importance."),
    click.option("--damping", type=float, metavar="SHARE", help="For PageRank. Default: 0.85."),
    *IMPORTANCE,
]
_iterations = click.option("--iterations", type=click.IntRange(min=0), metavar="N", help="Stop after N.")
_method = click.option("--method", metavar="NAME", help="leiden, or lpa for label propagation.")
_seed = click.option("--seed", type=click.IntRange(min=0), metavar="N", help="For what is random. Default: 0.")


def _ask(call: Call, question: str, kind: str | None, options: dict[str, Any]) -> Any:
    given = {name: value for name, value in options.items() if value is not None and value is not False}
    if (kind is None) == ("edges" not in given):
        raise UsageError("Name either a kind of graph, such as retweet, or a file with --edges.")
    if stray := given.keys() & ({"vertices", "undirected"} if kind else {"window", "with_retweets", "with_hashtags"}):
        raise UsageError(
            f"--{min(stray).replace('_', '-')} does not go with {'a graph of posts' if kind else '--edges'}."
        )
    return getattr(call.select(), question)(kind, **given) if kind else getattr(call.lake, question)(**given)


def _show(call: Call, question: str, kind: str | None, options: dict[str, Any]) -> None:
    table = _ask(call, question, kind, options | {"limit": call.limit})
    has_no_names = call.format == "table" and "name" in table.column_names and table["name"].null_count == len(table)
    call.show(table.drop_columns(["name"]) if has_no_names else table)


@command(click.argument("kind", type=KIND), *_OF_POSTS, query=True)
def edges(call: Call, kind: str, **options: Any) -> None:
    """List the edges that the posts which match QUERY make, the heaviest first.

    KIND is retweet, reply, quote, mention, hashtag, coshare or social.

    \b
    Example:  tweetlake edges coshare '#sandy' --window 10
    """
    _show(call, "edges", kind, options)


@command(
    *_OF_EITHER,
    *_RANKING,
    _iterations,
    *ENGINE,
    click.option("--summary", is_flag=True, help="Only count vertices and edges."),
    query=True,
)
def rank(call: Call, kind: str | None, **options: Any) -> None:
    """Rank the nodes of a graph, by PageRank unless --by says otherwise.

    \b
    Examples:  tweetlake rank retweet '#sandy' --limit 10
               tweetlake rank --edges follows.txt.gz --iterations 10
    """
    _show(call, "rank", kind, options)


@command(*_OF_EITHER, _method, _iterations, _seed, query=True)
def communities(call: Call, kind: str | None, **options: Any) -> None:
    """Give each node of a graph its community. The method is leiden, or with --iterations lpa."""
    _show(call, "communities", kind, options)


@command(
    *_OF_EITHER,
    *_RANKING,
    _method,
    _seed,
    click.option(
        "--nodes", type=click.IntRange(min=1), metavar="N", help="Cut the graph to its N most important nodes."
    ),
    query=True,
    own_formats=True,
)
def graph(call: Call, kind: str | None, **options: Any) -> None:
    """Draw a graph, or write it for Gephi: -o names a .png, .svg, .pdf, .html, .gexf or .graphml file, or a folder.

    \b
    Example:  tweetlake graph retweet '#sandy' -o sandy.png
    """
    if call.output is None:
        raise UsageError("Name the file to write with -o, as in -o graph.png.")
    options |= {"output": call.output, "format": call.requested_format, "exact": call.exact}
    (done,) = _ask(call, "graph", kind, options | {"nodes": options["nodes"] or call.limit}).to_pylist()
    say(f"Wrote {done['file']}. {done['about']}")


COMMANDS = [edges, rank, communities, graph]
