"""PageRank and degrees on Spark's DataFrames, for graphs beyond one machine's memory."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyspark.errors import PythonException
from pyspark.sql import Observation
from pyspark.sql import functions as sql

from tweetlake.engines.spark import Spark
from tweetlake.errors import UsageError
from tweetlake.graph.edge_file import EDGE_NAMES, VERTEX_NAMES, check_lines, ids_in, layout_of
from tweetlake.graph.model import Edges
from tweetlake.graph.pagerank import MAX_ITERATIONS, TOLERANCE, check_damping
from tweetlake.store.folder import new_name

_EDGES = "source string, target string"
_PARTITION_BYTES = 64 << 20


def sized_for(spark: Spark, size_bytes: int) -> Spark:
    """A session beside the user's, since Spark's 200 partitions cost every iteration of a smaller graph seconds."""
    session = spark.session.newSession()
    session.conf.set("spark.sql.shuffle.partitions", max(spark.cores, size_bytes // _PARTITION_BYTES))
    session.conf.set("spark.sql.join.preferSortMergeJoin", False)
    return Spark(session)


def edges_of_file(spark: Spark, path: Path, vertices: Path | None, directed: bool) -> tuple[Any, Any]:
    """Distinct `source, target, weight`, with an undirected edge once, and `node, name`."""
    pairs = _read(spark, path, EDGE_NAMES)
    if not directed:
        pairs = pairs.select(
            sql.least("source", "target").alias("source"), sql.greatest("source", "target").alias("target")
        )
    edges = pairs.distinct().withColumn("weight", sql.lit(1)).persist()
    ends = edges if vertices is None else edges.drop("weight").union(_read(spark, vertices, VERTEX_NAMES))
    nodes = ends.select(sql.explode(sql.array("source", "target")).alias("node")).distinct().persist()
    try:
        nodes.count()
    except PythonException:
        # An executor cannot know a line's number, so the file is read here up to the bad one.
        for own, names in ((path, EDGE_NAMES), (vertices, VERTEX_NAMES)):
            if own:
                check_lines(own, names)
        raise
    return edges, nodes.withColumn("name", sql.lit(None).cast("string"))


def edges_of_posts(spark: Spark, found: Edges) -> tuple[Any, Any]:
    used = np.union1d(found.sources, found.targets)
    ids = found.nodes.ids(used).cast(pa.string())
    ends = {
        name: ids.take(used.searchsorted(own)) for name, own in (("source", found.sources), ("target", found.targets))
    }
    nodes = pa.table({"node": ids, "name": found.nodes.names(used).cast(pa.string())})
    return spark.session.createDataFrame(pa.table(ends | {"weight": found.weights})), spark.session.createDataFrame(
        nodes
    )


def rank(
    spark: Spark,
    edges: Any,
    nodes: Any,
    directed: bool,
    by: str,
    iterations: int | None,
    damping: float,
    summary: bool,
    limit: int | None,
) -> pa.Table:
    if by not in ("pagerank", "followers"):
        raise UsageError("On Spark, the measure is pagerank or followers.")
    if summary:
        return pa.table({"vertices": [nodes.count()], "edges": [edges.count()]})
    if not directed:
        edges = edges.union(edges.where("source != target").select("target", "source", "weight"))
    outgoing = edges.groupBy(sql.col("source").alias("node")).agg(
        sql.count("*").alias("out_degree"), sql.sum("weight").alias("outflow")
    )
    incoming = edges.groupBy(sql.col("target").alias("node")).agg(sql.count("*").alias("in_degree"))
    nodes = nodes.join(outgoing, "node", "left").join(incoming, "node", "left").fillna(0)
    with _scratch(spark) as scratch:
        if by == "followers":
            ranked = nodes.withColumn("rank", sql.col("in_degree").cast("double"))
        else:
            ranked = _pagerank(spark, edges, nodes, damping, iterations, scratch)
        # As on one machine, last bits decide no tie, and ids that are numbers sort as such.
        order = (
            sql.format_string("%.11e", "rank").cast("double").desc(),
            sql.expr("try_cast(node AS bigint)").asc_nulls_last(),
            "node",
        )
        ranked = ranked.orderBy(*order).select("node", "name", "rank", "in_degree", "out_degree")
        return (ranked if limit is None else ranked.limit(limit)).toArrow()


def _pagerank(spark: Spark, edges: Any, nodes: Any, damping: float, iterations: int | None, scratch: str) -> Any:
    def kept(frame: Any, name: str) -> Any:
        # Writing cuts the lineage, and unlike a local checkpoint it outlives a lost executor.
        frame.write.mode("overwrite").parquet(f"{scratch}/{name}")
        return spark.session.read.schema(frame.schema).parquet(f"{scratch}/{name}")

    check_damping(damping, iterations)
    nodes = kept(nodes.withColumn("number", sql.monotonically_increasing_id()), "nodes")
    if not (size := nodes.count()):
        return nodes.withColumn("rank", sql.lit(0.0))
    numbered = edges
    for end in ("source", "target"):
        numbered = numbered.join(
            nodes.select(sql.col("node").alias(end), sql.col("number").alias(f"{end}_number")), end
        )
    links = numbered.select(sql.col("source_number").alias("number"), "target_number", "weight")
    links = links.repartition("number").persist()
    ranks = nodes.select("number", "outflow", sql.lit(1 / size).alias("rank"))
    dangling = nodes.where("outflow = 0").count() / size
    for step in range(MAX_ITERATIONS if iterations is None else iterations):
        shares = links.join(ranks, "number").groupBy(sql.col("target_number").alias("number"))
        inflow = shares.agg(sql.sum(sql.col("rank") * sql.col("weight") / sql.col("outflow")).alias("inflow"))
        new = (1 - damping + damping * dangling) / size + damping * sql.coalesce("inflow", sql.lit(0.0))
        # The sums are taken while the ranks are written, which spares a job.
        watched = ranks.join(inflow.hint("shuffle_hash"), "number", "left").observe(
            sums := Observation(),
            sql.sum(sql.when(sql.col("outflow") == 0, new).otherwise(0.0)).alias("dangling"),
            sql.sum(sql.abs(new - sql.col("rank"))).alias("moved"),
        )
        ranks = kept(watched.select("number", "outflow", new.alias("rank")), f"ranks{step % 2}")
        dangling = sums.get["dangling"]
        if iterations is None and sums.get["moved"] < TOLERANCE:
            break
    links.unpersist()
    return nodes.join(ranks.select("number", "rank"), "number")


def _read(spark: Spark, path: Path, names: tuple[str, str]) -> Any:
    skipped, layout = layout_of(path, names)

    def parse(batches: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        for batch in batches:
            # Only the split that starts the file holds its header.
            nonlocal skipped
            lines = batch["value"]
            if skipped and len(batch) and batch["start"][0].as_py() == 0:
                lines, skipped = lines.slice(skipped), max(0, skipped - len(lines))
            ids = ids_in(
                pc.binary_join(pa.ListArray.from_arrays([0, len(lines)], lines), "\n")[0].as_buffer().to_pybytes()
                + b"\n",
                layout,
            )
            yield pa.record_batch([ids[::2], ids[1::2]], ["source", "target"])

    lines = spark.session.read.text(re.sub(r"([\\*?\[\]{}])", r"\\\1", f"file:{path.absolute()}"))
    return lines.select("value", sql.col("_metadata.file_block_start").alias("start")).mapInArrow(parse, _EDGES)


@contextmanager
def _scratch(spark: Spark) -> Iterator[str]:
    """Every executor must reach it: the session's checkpoint folder, else one in the working directory."""
    context = spark.session.sparkContext
    name = f"{context.getCheckpointDir() or f'file:{Path.cwd()}'}/{new_name('tweetlake-ranks')}"
    try:
        yield name
    finally:
        path = context._jvm.org.apache.hadoop.fs.Path(name)
        path.getFileSystem(context._jsc.hadoopConfiguration()).delete(path, True)
