"""What `edges`, `rank`, `communities` and `graph` answer, for a selection or for an edge file."""

import os
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, fields
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa

from tweetlake.errors import UsageError, check_choice
from tweetlake.graph.model import Edges, Graph, Nodes
from tweetlake.query.fetch import in_threads
from tweetlake.query.selected import Selected
from tweetlake.runtime.arrays import Ints, Numbers, to_arrow

if TYPE_CHECKING:
    from tweetlake.graph.spark_rank import SparkGraph
    from tweetlake.runtime.spark import Spark

PathName = str | os.PathLike[str]
# How many nodes each kind of picture shows, unless the user says otherwise.
_DRAWN_NODES = {"png": 3000, "svg": 3000, "pdf": 3000, "html": 5000, "json": 1000}
_FORMATS = (*_DRAWN_NODES, "gexf", "graphml", "csv")


@dataclass(frozen=True)
class OfPosts:
    selected: Selected
    query: str
    kind: str
    window: float = 60
    with_retweets: bool = False
    with_hashtags: bool = False
    no_loops: bool = False

    def edges(self) -> Edges:
        from tweetlake.graph.post_edges import post_edges

        found = post_edges(self.selected, self.kind, self.window, self.with_retweets, self.with_hashtags)
        return found.without_loops() if self.no_loops else found

    def graph(self) -> Graph:
        return Graph.of(self.edges())

    def on_spark(self, spark: "Spark") -> "SparkGraph":
        from tweetlake.graph.spark_rank import SparkGraph

        return SparkGraph.of_edges(spark, self.edges())

    def described(self) -> tuple[str, str]:
        load = self.selected.snapshot.manifest.last_load if self.selected.as_of is None else self.selected.as_of
        settings = [f", within {self.window:g} s"] * (self.kind == "coshare") + _switches(self)
        return (
            f"{self.kind.capitalize()} graph: {self.query or 'all posts'}",
            f"From {self.selected.size:,} posts as of load {load}{''.join(settings)}.",
        )


@dataclass(frozen=True)
class OfFile:
    edges: PathName
    vertices: PathName | None = None
    undirected: bool = False
    no_loops: bool = False
    kind = "edge"

    def graph(self) -> Graph:
        from tweetlake.graph.edge_file import read_graph

        return read_graph(*self._reading())

    def on_spark(self, spark: "Spark") -> "SparkGraph":
        from tweetlake.graph.spark_rank import SparkGraph

        return SparkGraph.of_file(spark, *self._reading())

    def _reading(self) -> tuple[Path, Path | None, bool, bool]:
        return Path(self.edges).expanduser(), _path(self.vertices), not self.undirected, not self.no_loops

    def described(self) -> tuple[str, str]:
        return f"Graph of {Path(self.edges).name}", f"From a file{''.join(_switches(self))}."


Origin = OfPosts | OfFile


def ask(question: Callable[..., pa.Table], origin: type[Origin], *arguments: Any, **options: Any) -> pa.Table:
    """Divides the options between the graph's origin and the question."""
    own = {field.name: options.pop(field.name) for field in fields(origin) if field.name in options}
    return question(origin(*arguments, **own), **options)


def edges(origin: OfPosts, limit: int | None = None) -> pa.Table:
    nodes, sources, targets, weights, _ = origin.edges()
    # A stable sort of narrow numbers takes linear time.
    heaviest = weights.max(initial=0)
    order = np.argsort((heaviest - weights).astype(np.min_scalar_type(heaviest)), kind="stable")[:limit]
    ends = sources[order], targets[order]
    ids, names = _for_each_end(nodes, ends)
    return pa.table(
        [*ids, to_arrow(weights[order]), *names], ["source", "target", "weight", "source_name", "target_name"]
    )


def rank(
    origin: Origin,
    by: str = "pagerank",
    iterations: int | None = None,
    damping: float = 0.85,
    summary: bool = False,
    weights: Mapping[str, float] | str | None = None,
    accounts: PathName | None = None,
    limit: int | None = None,
    engine: Any = None,
    master: str | None = None,
) -> pa.Table:
    from tweetlake.graph.pagerank import in_rank_order
    from tweetlake.runtime.spark import spark_for

    with spark_for(engine, master) as spark:
        if spark:
            return origin.on_spark(spark).rank(by, _checked(iterations), damping, summary, limit)
    graph = origin.graph()
    if summary:
        count = len(graph.sources) if graph.directed else len(graph.edges().sources)
        return pa.table({"vertices": [graph.nodes.size], "edges": [count]}).slice(0, limit)
    ranks = _ranks(origin, graph, by, iterations, damping, weights, accounts)
    best = in_rank_order(ranks, graph.nodes.id_ranks, limit)
    degrees = {"in_degree": graph.in_degrees[best], "out_degree": graph.out_degrees[best]}
    return _node_table(graph.nodes, best, rank=ranks[best], **degrees)


def communities(
    origin: Origin, method: str | None = None, iterations: int | None = None, seed: int = 0, limit: int | None = None
) -> pa.Table:
    from tweetlake.graph.communities import communities

    graph = origin.graph()
    found = communities(graph, method or ("leiden" if iterations is None else "lpa"), _checked(iterations), seed)
    by_id = graph.by_id[:limit]
    return _node_table(graph.nodes, by_id, community=graph.nodes.ids(found[by_id]).cast(pa.string()))


def picture_of(
    origin: Origin,
    nodes: int | None,
    by: str = "pagerank",
    method: str = "leiden",
    damping: float = 0.85,
    weights: Mapping[str, float] | str | None = None,
    accounts: PathName | None = None,
    seed: int = 0,
) -> Any:
    from tweetlake.graph.communities import communities
    from tweetlake.graph.picture import picture

    if nodes is not None and nodes < 1:
        raise UsageError("A picture needs at least one node.")
    graph = origin.graph()
    ranks = _ranks(origin, graph, by, None, damping, weights, accounts)
    title, about = origin.described()
    measure = (
        f"PageRank with damping {damping:g}" if by == "pagerank" else f"{by} with weights {weights}" if weights else by
    )
    about += (
        f" Rank by {measure}, communities by {'Leiden' if method == 'leiden' else 'label propagation'}, seed {seed}."
    )
    return picture(graph, ranks, communities(graph, method, None, seed), nodes, seed, origin.kind, title, about)


def graph(
    origin: Origin,
    output: PathName,
    format: str | None = None,
    nodes: int | None = None,
    exact: bool = False,
    **options: Any,
) -> pa.Table:
    from tweetlake.graph import drawing, gephi_files, html_page
    from tweetlake.output.formats import format_for, open_file, write

    path = Path(output).expanduser()
    name = "csv" if format is None and (path.is_dir() or not path.suffix) else format_for(path, format, _FORMATS, "")
    if name == "csv" and path.suffix == ".csv":
        raise UsageError("A graph is two CSV files. Name a folder for them, or use `edges` for one table.")
    picture = picture_of(origin, _DRAWN_NODES.get(name) if nodes is None else nodes, **options)
    if name == "csv":
        path.mkdir(exist_ok=True)
        for file_name, table in gephi_files.as_tables(picture).items():
            write(table, path / file_name, "csv", exact=exact)
        with open_file(path / "about.txt") as file:
            file.write(f"{picture.title}\n{picture.about}\n".encode())
    else:
        writers = {
            "gexf": gephi_files.write_gexf,
            "graphml": gephi_files.write_graphml,
            "html": html_page.write_html,
            "json": html_page.write_json,
        }
        with open_file(path) as file:
            writers[name](picture, file) if name in writers else drawing.draw_graph(picture, file, name)
    return pa.table(
        {"file": [str(path)], "nodes": [len(picture.nodes)], "edges": [len(picture.edges)], "about": [picture.about]}
    )


def _ranks(
    origin: Origin,
    graph: Graph,
    by: str,
    iterations: int | None,
    damping: float,
    weights: Mapping[str, float] | str | None,
    accounts: PathName | None,
) -> Numbers:
    check_choice("measure", by, ("pagerank", "followers", "importance"))
    if by != "importance" and (weights or accounts):
        raise UsageError("--weights and --accounts belong to --by importance.")
    if by == "followers":
        return graph.in_degrees.astype(np.float64)
    if by == "pagerank":
        from tweetlake.graph.pagerank import pagerank

        return pagerank(graph, damping, _checked(iterations))
    from tweetlake.graph.importance import Importance

    if isinstance(origin, OfFile) or origin.kind == "hashtag":
        raise UsageError("Importance is for users, posts and links, as in: tweetlake rank social --by importance")
    return Importance(origin.selected, weights, accounts).of_nodes(graph.nodes)


def _node_table(nodes: Nodes, listed: Ints, **columns: Any) -> pa.Table:
    texts = {"node": nodes.ids(listed).cast(pa.string()), "name": nodes.names(listed).cast(pa.string())}
    return pa.table(texts | columns | ({"kind": nodes.kinds_of(listed)} if nodes.kinds else {}))


def _for_each_end(nodes: Nodes, ends: tuple[Ints, Ints]) -> list[list[pa.Array]]:
    """The ids and the names. Each node is looked up once, and its texts are then repeated."""
    from tweetlake.graph.accounts import used_codes

    used, places = used_codes(np.concatenate(ends), nodes.size)
    with ThreadPoolExecutor(2) as pool:

        def repeated(texts: Callable[[Ints], pa.Array]) -> list[pa.Array]:
            distinct = texts(used).cast(pa.string())
            return list(in_threads(lambda half: distinct.take(to_arrow(half)), np.split(places, 2)))

        return list(pool.map(repeated, (nodes.ids, nodes.names)))


def _switches(origin: Origin) -> list[str]:
    return [f", {name.replace('_', ' ')}" for name, value in vars(origin).items() if value is True]


def _checked(iterations: int | None) -> int | None:
    if iterations is not None and iterations < 0:
        raise UsageError(f"The iterations are a whole number from 0, and {iterations} is not.")
    return iterations


def _path(name: PathName | None) -> Path | None:
    return None if name is None else Path(name).expanduser()
