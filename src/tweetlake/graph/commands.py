"""What `edges`, `rank`, `communities` and `graph` answer, for a selection or for an edge file."""

import os
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pyarrow as pa

from tweetlake.errors import UsageError
from tweetlake.graph.model import Edges, Graph, Nodes
from tweetlake.query.fetch import in_threads
from tweetlake.query.selected import Selected
from tweetlake.runtime.arrays import Ints, Numbers, to_arrow

if TYPE_CHECKING:
    from tweetlake.graph.picture import Picture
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
        when = self.selected.snapshot.manifest.step_in_words(self.selected.as_of)
        settings = [f", within {self.window:g} s" if self.kind == "coshare" else "", *_switches(self)]
        return (
            f"{self.kind.capitalize()} graph: {self.query or 'all posts'}",
            f"From {self.selected.size:,} posts {when}{''.join(settings)}.",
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


class Ranking(NamedTuple):
    by: str
    damping: float
    iterations: int | None = None
    weights: Mapping[str, float] | str | None = None
    accounts: PathName | None = None

    def of(self, origin: Origin, graph: Graph) -> Numbers:
        if self.by != "importance" and (self.weights or self.accounts):
            raise UsageError("--weights and --accounts belong to --by importance.")
        if self.by == "followers":
            return graph.in_degrees.astype(np.float64)
        if self.by == "pagerank":
            from tweetlake.graph.pagerank import pagerank

            return pagerank(graph, self.damping, self.iterations)
        from tweetlake.graph.importance import Importance

        if isinstance(origin, OfFile) or origin.kind == "hashtag":
            raise UsageError("Importance is for users, posts and links, as in: tweetlake rank social --by importance")
        return Importance(origin.selected, self.weights, self.accounts).of_nodes(graph.nodes)

    def described(self) -> str:
        if self.by == "pagerank":
            return f"PageRank with damping {self.damping:g}"
        return f"{self.by} with weights {self.weights}" if self.weights else self.by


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
    origin: Origin, ranking: Ranking, summary: bool, limit: int | None, engine: Any, master: str | None
) -> pa.Table:
    from tweetlake.graph.pagerank import in_rank_order
    from tweetlake.runtime.spark import spark_for

    with spark_for(engine, master) as spark:
        if spark:
            return origin.on_spark(spark).rank(ranking.by, ranking.iterations, ranking.damping, summary, limit)
    graph = origin.graph()
    if summary:
        count = len(graph.sources) if graph.directed else len(graph.edges().sources)
        return pa.table({"vertices": [graph.nodes.size], "edges": [count]}).slice(0, limit)
    ranks = ranking.of(origin, graph)
    best = in_rank_order(ranks, graph.nodes.id_ranks, limit)
    degrees = {"in_degree": graph.in_degrees[best], "out_degree": graph.out_degrees[best]}
    return _node_table(graph.nodes, best, rank=ranks[best], **degrees)


def communities(origin: Origin, method: str | None, iterations: int | None, seed: int, limit: int | None) -> pa.Table:
    from tweetlake.graph.communities import communities

    graph = origin.graph()
    found = communities(graph, method or ("leiden" if iterations is None else "lpa"), iterations, seed)
    by_id = graph.by_id[:limit]
    return _node_table(graph.nodes, by_id, community=graph.nodes.ids(found[by_id]).cast(pa.string()))


def picture_of(origin: Origin, ranking: Ranking, method: str, seed: int, nodes: int | None) -> "Picture":
    from tweetlake.graph.communities import communities
    from tweetlake.graph.picture import picture

    graph = origin.graph()
    ranks = ranking.of(origin, graph)
    title, about = origin.described()
    method_name = "Leiden" if method == "leiden" else "label propagation"
    about += f" Rank by {ranking.described()}, communities by {method_name}, seed {seed}."
    return picture(graph, ranks, communities(graph, method, None, seed), nodes, seed, origin.kind, title, about)


def graph(
    origin: Origin,
    ranking: Ranking,
    method: str,
    seed: int,
    nodes: int | None,
    output: PathName,
    format: str | None,
    exact: bool,
) -> pa.Table:
    from tweetlake.graph import drawing, gephi_files, html_page
    from tweetlake.output.formats import format_for, open_file, write

    path = Path(output).expanduser()
    name = "csv" if format is None and (path.is_dir() or not path.suffix) else format_for(path, format, _FORMATS, "")
    if name == "csv" and path.suffix == ".csv":
        raise UsageError("A graph is two CSV files. Name a folder for them, or use `edges` for one table.")
    picture = picture_of(origin, ranking, method, seed, nodes or _DRAWN_NODES.get(name))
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


def _path(name: PathName | None) -> Path | None:
    return None if name is None else Path(name).expanduser()
