"""The options that commands of several kinds take."""

from tweetlake.api.options import CLI, LOCAL, Option, argument, path, python_only, switch

COLLECTION = argument("collection", "The collection's name.")
YES = switch("yes", "Do not ask first.", doors=CLI)
PROGRESS = python_only("progress")
WORKERS = Option("workers", int, "Cores to use. Default: all.", "N", least=1, doors=LOCAL)
SEED = Option("seed", int, "For what is random.", "N", default=0, least=0, most=2**32 - 1)
ENGINE = (
    # In Python it may also be a SparkSession.
    Option("engine", object, "local (the default) or spark.", "NAME", doors=LOCAL),
    Option("master", str, "Spark's master, such as spark://host:7077.", "URL", doors=LOCAL),
)
IMPORTANCE = (
    Option("weights", str, "For importance, as in followers=0.5,url=0.4.", "NAME=N,…"),
    path("accounts", "For importance: a table of the counts that posts lack."),
)
