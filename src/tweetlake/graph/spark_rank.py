"""PageRank and degrees on Spark, for graphs beyond one machine's memory.

A row of these DataFrames is a message to a block of nodes, so the JVM moves a few large rows and NumPy does the sums.
"""

import pickle
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyspark.errors import PythonException

from tweetlake.errors import UsageError
from tweetlake.graph import rank_blocks as blocks
from tweetlake.graph.edge_file import EDGE_NAMES, VERTEX_NAMES, check_lines, ids_in, layout_of
from tweetlake.graph.model import Edges
from tweetlake.graph.pagerank import MAX_ITERATIONS, TOLERANCE, check_damping, in_rank_order
from tweetlake.graph.rank_blocks import DRIVER, Message
from tweetlake.index.encoding import encode
from tweetlake.runtime.arrays import gathered, to_arrow, unique, whole
from tweetlake.runtime.spark import Spark
from tweetlake.store.files import new_name

_MESSAGES = "block long, content binary"
_BLOCK_EDGES, _BYTES_FOR_AN_EDGE = 4_000_000, 16
_COMPRESSED, _COMPRESSION = (".gz", ".bz2", ".zst"), 4
# The ranks are written out, and checked for convergence, after this many iterations.
_STRIDE = 6
_RESULT = pa.schema(
    {"node": pa.string(), "name": pa.string(), "rank": pa.float64(), "in_degree": pa.int64(), "out_degree": pa.int64()}
)


class SparkGraph:
    def __init__(self, spark: Spark, edges: int, directed: bool, keeps_loops: bool) -> None:
        self._count, self._directed, self._keeps_loops = max(spark.cores, edges // _BLOCK_EDGES), directed, keeps_loops
        # A separate session, so that the user's Spark settings stay as they are.
        self._session = spark.session.newSession()
        self._session.conf.set("spark.sql.shuffle.partitions", self._count)
        self._session.conf.set("spark.sql.adaptive.enabled", False)
        self._session.conf.set("spark.sql.execution.arrow.maxRecordsPerBatch", 500_000)
        self._messages: list[Any] = []
        self._files: list[tuple[Path, tuple[str, str]]] = []

    @classmethod
    def of_file(
        cls, spark: Spark, path: Path, vertices: Path | None, directed: bool, keeps_loops: bool
    ) -> "SparkGraph":
        layout_of(path, EDGE_NAMES)
        size = path.stat().st_size * (_COMPRESSION if path.suffix in _COMPRESSED else 1)
        graph = cls(spark, size // _BYTES_FOR_AN_EDGE, directed, keeps_loops)
        graph._read(path, EDGE_NAMES, partial(blocks.scatter_edges, blocks=graph._count, directed=directed))
        if vertices:
            graph._read(vertices, VERTEX_NAMES, partial(_scatter_vertices, count=graph._count))
        return graph

    @classmethod
    def of_edges(cls, spark: Spark, edges: Edges) -> "SparkGraph":
        graph = cls(spark, len(edges.sources), edges.directed, True)
        used = unique(np.concatenate([edges.sources, edges.targets]))
        ids = edges.nodes.ids(used).cast(pa.string())
        ends = [ids.take(to_arrow(used.searchsorted(end))) for end in (edges.sources, edges.targets)]
        table = pa.table([*ends, edges.weights], ["source", "target", "weight"])
        names = pa.table({"node": ids, "name": edges.nodes.names(used).cast(pa.string())})
        messages = [
            *blocks.scatter_edges(table, graph._count, edges.directed),
            *blocks.scatter_names(names, graph._count),
        ]
        graph._messages.append(graph._session.createDataFrame(_packed(messages)))
        return graph

    def rank(self, by: str, iterations: int | None, damping: float, summary: bool, limit: int | None) -> pa.Table:
        if by not in ("pagerank", "followers"):
            raise UsageError("On Spark, the measure is pagerank or followers.")
        check_damping(damping, iterations)
        with self._deduplicated() as (graph, size, edges), self._scratch() as scratch:
            if summary:
                return pa.table({"vertices": [size], "edges": [edges]}).slice(0, limit)
            flows = self._session.range(0).selectExpr("id AS block", "CAST(NULL AS binary) AS content")
            if by == "pagerank" and size:
                flows = self._iterated(graph, flows, size, damping, iterations, scratch)
            best = _for_driver(_with_messages(graph, flows, partial(blocks.best_nodes, limit=limit)))
        table = pa.concat_tables([_RESULT.empty_table(), *best])
        ids = whole(table["node"])
        return table.take(in_rank_order(table["rank"].to_numpy(), lambda rows: encode(ids.take(rows), "id")[1], limit))

    def _iterated(self, graph: Any, flows: Any, size: int, damping: float, iterations: int | None, scratch: str) -> Any:
        advance = partial(blocks.advance, size=size, damping=damping)
        for step in range(1 + (MAX_ITERATIONS if iterations is None else iterations)):
            flows = _with_messages(graph, flows, advance)
            if step and step % _STRIDE == 0:
                # Writing cuts the lineage, and unlike a local checkpoint it outlives a lost executor.
                path = f"{scratch}/{step // _STRIDE % 2}"
                flows.write.mode("overwrite").parquet(path, compression="none")
                flows = self._session.read.schema(_MESSAGES).parquet(path)
                if iterations is None and sum(_for_driver(flows)) < TOLERANCE:
                    break
        return flows

    @contextmanager
    def _deduplicated(self) -> Iterator[tuple[Any, int, int]]:
        """Builds the blocks, and gives them with the numbers of vertices and edges."""
        messages = self._messages[0].union(self._messages[1]) if self._messages[1:] else self._messages[0]
        messages = _delivered(messages, partial(blocks.link, blocks=self._count, keeps_loops=self._keeps_loops))
        graph = _delivered(messages, partial(blocks.number_nodes, blocks=self._count)).repartition("block").persist()
        try:
            size, edges, loops = np.sum([(0, 0, 0), *_for_driver(graph)], axis=0).tolist()
            yield graph, size, edges if self._directed else (edges + loops) // 2
        except PythonException:
            # An executor cannot know a line's number, so the file is read here up to the bad one.
            for path, names in self._files:
                check_lines(path, names)
            raise
        finally:
            graph.unpersist()

    def _read(self, path: Path, names: tuple[str, str], scatter: Callable[[pa.Table], Iterable[Message]]) -> None:
        header, layout = layout_of(path, names)

        def pairs(batches: Iterator[pa.RecordBatch]) -> Iterator[pa.Table]:
            skipped = header
            for batch in batches:
                lines = batch["value"]
                # Only the split that starts the file holds its header.
                if skipped and len(batch) and batch["start"][0].as_py() == 0:
                    lines, skipped = lines.slice(skipped), max(0, skipped - len(lines))
                text = pc.binary_join(pa.ListArray.from_arrays([0, len(lines)], lines), "\n")[0]
                ids = ids_in(text.as_buffer().to_pybytes() + b"\n", layout)
                yield pa.table([ids[::2], ids[1::2]], ["source", "target"])

        def parse(batches: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
            for table in gathered(pairs(batches), _BLOCK_EDGES):
                yield from _packed(scatter(table)).to_batches()

        lines = self._session.read.text(re.sub(r"([\\*?\[\]{}])", r"\\\1", f"file:{path.absolute()}"))
        self._messages.append(
            lines.selectExpr("value", "_metadata.file_block_start AS start").mapInArrow(parse, _MESSAGES)
        )
        self._files.append((path, names))

    @contextmanager
    def _scratch(self) -> Iterator[str]:
        """Gives a scratch folder that every executor can reach.

        It lies in the session's checkpoint folder, or else in the working directory.
        """
        context = self._session.sparkContext
        name = f"{context.getCheckpointDir() or f'file:{Path.cwd()}'}/{new_name('tweetlake-ranks')}"
        try:
            yield name
        finally:
            path = context._jvm.org.apache.hadoop.fs.Path(name)
            path.getFileSystem(context._jsc.hadoopConfiguration()).delete(path, True)


def _scatter_vertices(pairs: pa.Table, count: int) -> Iterator[Message]:
    return blocks.scatter_names(pa.table({"node": pairs["source"], "name": pa.nulls(len(pairs), pa.string())}), count)


def _delivered(messages: Any, read: Callable[[int, list[Any]], Iterable[Message]]) -> Any:
    def run(inbox: pa.Table) -> pa.Table:
        return _packed(read(inbox["block"][0].as_py(), _unpacked(inbox)))

    return messages.groupBy("block").applyInArrow(run, _MESSAGES)


def _with_messages(graph: Any, messages: Any, read: Callable[[blocks.Block, list[Any]], Iterable[Message]]) -> Any:
    def run(block: pa.Table, inbox: pa.Table) -> pa.Table:
        is_block = len(block) and block["block"][0].as_py() != DRIVER
        return _packed(read(_unpacked(block)[0], _unpacked(inbox)) if is_block else ())

    return graph.groupBy("block").cogroup(messages.groupBy("block")).applyInArrow(run, _MESSAGES)


def _for_driver(messages: Any) -> list[Any]:
    return [pickle.loads(row.content) for row in messages.where(f"block = {DRIVER}").collect()]


def _packed(messages: Iterable[Message]) -> pa.Table:
    rows = [{"block": block, "content": pickle.dumps(content)} for block, content in messages]
    return pa.Table.from_pylist(rows, pa.schema({"block": pa.int64(), "content": pa.binary()}))


def _unpacked(messages: pa.Table) -> list[Any]:
    return [pickle.loads(content.as_buffer()) for content in messages["content"]]
