"""PageRank on edge files, label propagation and layout, and edges from posts, each against its peers."""

import json
import subprocess
import sys
import time
from pathlib import Path

import duckdb
import numpy as np
import pyarrow as pa
from pyarrow import csv

from benchmarks.inputs import DATA, MILLION, WORK
from benchmarks.loading import big_lake, big_posts
from benchmarks.measuring import TWEETLAKE, figure, goal, heading, median_seconds, run_command
from tweetlake import Lake
from tweetlake.graph.communities import communities
from tweetlake.graph.edge_file import read_graph
from tweetlake.graph.layout import layout


def edge_file(edges: int, nodes: int) -> Path:
    """Long-tailed degrees, ids of up to ten digits, and lines in no order."""
    if not (path := WORK / f"edges-{edges}.tsv").exists():
        WORK.mkdir(parents=True, exist_ok=True)
        random = np.random.default_rng(1)
        ids = random.integers(2 * 10**9, size=nodes)
        options = csv.WriteOptions(include_header=False, delimiter="\t")
        with (partial := path.with_suffix(".partial")).open("wb") as file:
            for start in range(0, edges, MILLION):
                draws = [random.random(min(MILLION, edges - start)) ** power for power in (1.5, 3)]
                csv.write_csv(pa.table([ids[(draw * nodes).astype(int)] for draw in draws], ["a", "b"]), file, options)
        partial.rename(path)
    return path


def rank_command(path: Path) -> list[object]:
    return [TWEETLAKE, "rank", "--edges", path, "--iterations", 10, "--limit", 100, "-o", WORK / "ranks.json"]


def pagerank() -> None:
    path = edge_file(60 * MILLION, 5 * MILLION)
    heading(f"Edge file to ten iterations of PageRank: {60 * MILLION:,} edges, {path.stat().st_size / 1e9:.1f} GB")
    run_command(*rank_command(path))
    ours = min(run_command(*rank_command(path), watch_memory=True) for _ in range(2))
    started = time.perf_counter()
    node, rank = subprocess.check_output([sys.executable, "-m", "benchmarks.peer_pagerank", path], text=True).split()
    peer = time.perf_counter() - started
    top = json.loads((WORK / "ranks.json").read_text())[0]
    assert top["node"] == node and abs(top["rank"] / float(rank) - 1) < 1e-9
    figure("tweetlake, the peer", f"{ours.seconds:.1f} s in {ours.peak_bytes / 2**30:.1f} GiB, {peer:.1f} s")
    goal("times faster", peer / ours.seconds, 4)


def huge_pagerank() -> None:
    path = edge_file(500 * MILLION, 25 * MILLION)
    heading(f"The same with {500 * MILLION:,} edges, {path.stat().st_size / 1e9:.1f} GB")
    run = run_command(*rank_command(path), watch_memory=True)
    goal("seconds", run.seconds, 120, at_most=True)
    goal("GiB", run.peak_bytes / 2**30, 12, at_most=True)
    path.unlink()


def communities_and_layout() -> None:
    import igraph
    import networkit

    path = DATA / "graphs/snap-ego-twitter.txt.gz" if DATA else edge_file(2 * MILLION, MILLION // 10)
    heading(f"Label propagation and layout on {path.name}, with the graph in memory")
    graph = read_graph(path, None, directed=True, keeps_loops=True)
    edges = graph.edges()
    theirs = igraph.Graph(graph.nodes.size, np.column_stack([edges.sources, edges.targets])).as_undirected().simplify()
    kit = networkit.GraphFromCoo(tuple(np.array(theirs.get_edgelist(), np.uint64).T.copy()), n=graph.nodes.size)
    communities(graph, "lpa", 1, 0)
    times = {
        "tweetlake, 10 iterations": median_seconds(lambda: communities(graph, "lpa", 10, 0)),
        "igraph": median_seconds(theirs.community_label_propagation),
        "NetworKit": median_seconds(lambda: networkit.community.PLP(kit).run()),
    }
    for name, seconds in times.items():
        figure(f"label propagation: {name}", f"{seconds * 1000:.0f} ms")
    goal("times faster", min(times["igraph"], times["NetworKit"]) / times["tweetlake, 10 iterations"], 2)
    found = communities(graph, "lpa", 10, 0)
    layout(edges.among(np.arange(100)), found[:100], 0)
    ours = median_seconds(lambda: layout(edges, found, 0))
    peer = median_seconds(lambda: theirs.layout_fruchterman_reingold(niter=250, grid=True))
    figure("250 steps of Fruchterman-Reingold: tweetlake, igraph", f"{ours:.1f} s, {peer:.1f} s")
    goal("times faster", peer / ours, 2)


_NAMED = """
    WITH edges AS ({edges}), names AS (SELECT id, arg_max(name, created_at) AS name FROM ({names}) GROUP BY id)
    SELECT source::VARCHAR, target::VARCHAR, weight, a.name, b.name
    FROM edges JOIN names a ON a.id = source JOIN names b ON b.id = target ORDER BY weight DESC, source, target"""
_RETWEETS = """WITH r AS MATERIALIZED (
    SELECT author_id::BIGINT AS source, retweet_of_author_id::BIGINT AS target, author, retweet_of_author, created_at
    FROM posts WHERE retweet_of_author_id IS NOT NULL) FROM ({})""".format(
    _NAMED.format(
        edges="SELECT source, target, count(*) AS weight FROM r GROUP BY ALL",
        names="SELECT source AS id, author AS name, created_at FROM r "
        "UNION ALL SELECT target, retweet_of_author, created_at FROM r",
    )
)
# Joining on the minute, and on the one before it, is many times quicker than a join on the item alone.
_COSHARES = """WITH s AS MATERIALIZED (
    SELECT author_id::BIGINT AS id, author AS name, created_at, epoch(created_at)::BIGINT AS t,
      hash(unnest(CASE WHEN retweet_of_id IS NULL THEN urls ELSE [retweet_of_id] END)) AS item
    FROM posts) FROM ({})""".format(
    _NAMED.format(
        edges="""SELECT least(a.id, b.id) AS source, greatest(a.id, b.id) AS target, count(DISTINCT a.item) AS weight
          FROM s a JOIN (SELECT *, unnest([t // 60, t // 60 - 1]) AS minute FROM s) b
          ON a.item = b.item AND a.t // 60 = b.minute WHERE a.id != b.id AND b.t - a.t BETWEEN 0 AND 60 GROUP BY ALL""",
        names="FROM s",
    )
)


def edges() -> None:
    heading("Edges of the big lake, as a whole table with names")
    for path in big_lake().glob("indexes/*.*.v*.index"):
        path.unlink()
    database = duckdb.connect()
    database.execute(f"SET enable_progress_bar = false; CREATE VIEW posts AS FROM {big_posts()}")
    posts = Lake(big_lake()).select()
    for kind, statement in (("retweet", _RETWEETS), ("coshare", _COSHARES)):
        first = median_seconds(lambda kind=kind: posts.edges(kind), runs=1)
        table, theirs = posts.edges(kind), database.sql(statement).to_arrow_table()
        assert all(
            ours.equals(other.cast(ours.type)) for ours, other in zip(table.columns, theirs.columns, strict=True)
        )
        ours = median_seconds(lambda kind=kind: posts.edges(kind))
        peer = median_seconds(lambda statement=statement: database.sql(statement).to_arrow_table(), budget=8)
        figure(f"{kind}: {len(table):,} edges", f"{ours:.2f} s, at first {first:.1f} s; DuckDB {peer:.2f} s")
        goal("times faster", peer / ours, 2)
