"""Running calls on Spark's executors."""

import os
import sys
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

from tweetlake.errors import TweetlakeError, UsageError, check_choice, require

R = TypeVar("R")


class Spark:
    def __init__(self, session: Any) -> None:
        self.session = session

    @property
    def cores(self) -> int:
        return int(self.session.sparkContext.defaultParallelism)

    def map(self, function: Callable[..., R], calls: Iterable[tuple[Any, ...]]) -> list[R]:
        """Runs each call as a task. Spark may run one twice, but gives the result of only one run."""
        if not (listed := list(calls)):
            return []

        def run(arguments: tuple[Any, ...]) -> tuple[R | None, TweetlakeError | None]:
            try:
                return function(*arguments), None
            except TweetlakeError as error:
                # It would fail again, and must reach the user as it is.
                return None, error

        results = self.session.sparkContext.parallelize(listed, len(listed)).map(run).collect()
        if error := next((error for _, error in results if error), None):
            raise error
        return [result for result, _ in results]

    def run(self, function: Callable[..., object], *arguments: Any) -> None:
        self.map(function, [arguments])


@contextmanager
def spark_for(engine: Any, master: str | None) -> Iterator[Spark | None]:
    """Gives the Spark to run on, or None for the local engine. `engine` is `local`, `spark` or a SparkSession."""
    if engine is None or isinstance(engine, str):
        check_choice("engine", engine or "local", ("local", "spark"))
        if engine != "spark":
            if master:
                raise UsageError("--master belongs to --engine spark.")
            yield None
            return
    require("spark", "pyspark")
    # PySpark warns of pandas 3, which none of this work passes through.
    warnings.filterwarnings("ignore", "PySpark does not yet fully support pandas")
    from py4j.protocol import Py4JError
    from pyspark.errors import PySparkException
    from pyspark.sql import SparkSession

    session, is_started_here = SparkSession.getActiveSession() if engine == "spark" and not master else engine, False
    try:
        if session is None or session == "spark":
            is_started_here = SparkSession.getActiveSession() is None
            os.environ.setdefault("PYSPARK_PYTHON", sys.executable)
            builder = SparkSession.builder.appName("tweetlake").config("spark.log.level", "ERROR")
            builder = builder.config("spark.ui.showConsoleProgress", sys.stderr.isatty()).config(
                "spark.ui.enabled", False
            )
            session = (builder.master(master) if master else builder).getOrCreate()
        yield Spark(session)
    except (Py4JError, PySparkException) as error:
        lines = [line.strip() for line in str(error).splitlines() if "Error" in line or "Exception" in line]
        raise TweetlakeError(
            f"Spark failed ({(lines or [str(error)])[-1][:300]}). What was committed is safe. "
            "Check that Java is installed, and that every executor has tweetlake and reaches the same files."
        ) from error
    finally:
        if is_started_here and session not in (None, "spark"):
            session.stop()
