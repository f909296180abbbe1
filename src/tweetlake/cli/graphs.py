"""Running the commands for graphs, on a query's posts or on a file of edges."""

from typing import Any

from tweetlake.api.options import CLI
from tweetlake.cli.call import Call, presents, say
from tweetlake.errors import UsageError


@presents("edges", "rank", "communities")
def table_of_graph(call: Call) -> None:
    table = _ask(call)
    has_no_names = "name" in table.column_names and table["name"].null_count == len(table)
    call.show_without(table, *(["name"] if has_no_names else []))


@presents("graph")
def graph(call: Call) -> None:
    if call.output is None:
        raise UsageError("Name the file to write with -o, as in -o graph.png.")
    (done,) = _ask(call, output=call.output, format=call.requested_format, exact=call.exact).to_pylist()
    say(f"Wrote {done['file']}. {done['about']}")


def _ask(call: Call, **changed: Any) -> Any:
    if (call.options["kind"] is None) == (call.options.get("edges") is None):
        raise UsageError("Name either a kind of graph, such as retweet, or a file with --edges.")
    on, origin = ("selection", "a graph of posts") if call.options["kind"] else ("lake", "--edges")
    for name, option in call.command.offered(CLI).items():
        if option.only not in (None, on) and call.options[name] != option.default:
            raise UsageError(f"{'A query' if name == 'query' else option.flag} does not go with {origin}.")
    return call.ask(on=on, **changed)
