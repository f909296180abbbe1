"""Loading and PageRank on a standalone cluster of two one-core workers, against plain Spark in the same session."""

import os
import shutil
from contextlib import contextmanager
from operator import add

from benchmarks.graphs import edge_file
from benchmarks.inputs import MILLION, WORK, full_size
from benchmarks.measuring import figure, goal, heading, median_seconds
from tweetlake import Lake


@contextmanager
def session():
    from pyspark.sql import SparkSession

    from tests.spark_cluster import ENVIRONMENT, spark_cluster

    os.environ.update(ENVIRONMENT)
    settings = {
        "spark.executor.memory": "4g",
        "spark.log.level": "ERROR",
        "spark.ui.showConsoleProgress": "false",
        "spark.ui.enabled": "false",
    }
    with (
        spark_cluster(WORK) as (master, _),
        SparkSession.builder.master(master).config(map=settings).getOrCreate() as spark,
    ):
        spark.sparkContext.setCheckpointDir(str(WORK / "checkpoints"))
        spark.sparkContext.parallelize(range(8), 8).count()
        yield spark


def load() -> None:
    sources, lake, plain = full_size(MILLION, 4), WORK / "lake-spark", WORK / "plain-spark"
    heading(f"Load {MILLION:,} full-size tweets from four files on Spark")
    shutil.rmtree(lake, ignore_errors=True)
    with session() as spark:
        ours = median_seconds(lambda: Lake(lake).load("bench", sources, engine=spark), runs=1)

        def peer_load() -> None:
            spark.read.json(list(map(str, sources))).dropDuplicates(["id_str"]).write.mode("overwrite").parquet(
                str(plain)
            )

        peer = median_seconds(peer_load, runs=1)
        assert spark.read.parquet(str(plain)).count() == len(Lake(lake).select())
    figure("tweetlake, plain Spark", f"{ours:.1f} s, {peer:.1f} s")
    goal("times faster", peer / ours, 2)


def rank() -> None:
    path = edge_file(3 * MILLION, MILLION // 4)
    heading(f"Ten iterations of PageRank on {3 * MILLION:,} edges on Spark")

    def textbook() -> None:
        links = (
            spark.sparkContext.textFile(str(path)).map(lambda line: tuple(line.split())).distinct().groupByKey().cache()
        )
        ranks = links.mapValues(lambda _: 1.0)
        for _ in range(10):
            shares = links.join(ranks).flatMap(lambda pair: ((to, pair[1][1] / len(pair[1][0])) for to in pair[1][0]))
            ranks = shares.reduceByKey(add).mapValues(lambda inflow: 0.15 + 0.85 * inflow)
        ranks.top(100, key=lambda pair: pair[1])

    with session() as spark:
        ours = median_seconds(lambda: Lake().rank(edges=path, iterations=10, limit=100, engine=spark), runs=1)
        peer = median_seconds(textbook, runs=1)
    figure("tweetlake, the textbook RDD join", f"{ours:.1f} s, {peer:.1f} s")
    goal("times faster", peer / ours, 2)
