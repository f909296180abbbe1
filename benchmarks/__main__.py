"""`python -m benchmarks [NAME ...]`"""

import sys

from benchmarks import (
    asking,
    changes,
    databases,
    enriching,
    exporting,
    features,
    first_page,
    following,
    formats,
    graphs,
    linking,
    loading,
    maintenance,
    on_spark,
    page,
    scale,
    serving,
)

BENCHMARKS = {
    "load": loading.load,
    "bzip2": loading.bzip2,
    "big-load": lambda: loading.big_lake(rebuild=True),
    "ask": asking.ask,
    "first-page": first_page.on_many_posts,
    "first-page-real": first_page.on_full_size_tweets,
    "startup": asking.startup,
    "formats": formats.formats,
    "export-csv": lambda: exporting.text("csv"),
    "export-jsonl": lambda: exporting.text("jsonl"),
    "export-xlsx": exporting.workbook,
    "platforms": formats.platforms,
    "append": loading.append,
    "mysql": databases.databases,
    "follow": following.following,
    "pagerank": graphs.pagerank,
    "communities": graphs.communities_and_layout,
    "edges": graphs.edges,
    "enrich": enriching.speed,
    "accuracy": enriching.accuracy,
    "resolve": linking.resolve,
    "report": linking.report,
    "dates": linking.dates,
    "backup": maintenance.backup,
    "changes": changes.small_changes,
    "spark-load": on_spark.load,
    "spark-rank": on_spark.rank,
    "index": serving.user_index,
    "serve-start": serving.plain_start,
    "serve": serving.rates,
    "serve-mixed": serving.mixed,
    "page": page.search_page,
}
ON_REQUEST = {
    "ask-parquet": lambda: asking.ask(scan_sources=False),
    "follow-short": lambda: following.following(seconds=110),
    "pagerank-10gb": graphs.huge_pagerank,
    "scale": scale.scale,
    "features-small": features.small,
    "features-large": features.large,
}

if unknown := set(sys.argv[1:]) - {*BENCHMARKS, *ON_REQUEST}:
    sys.exit(f"There is no part {min(unknown)}. Choose from {', '.join(BENCHMARKS | ON_REQUEST)}.")
for name in sys.argv[1:] or BENCHMARKS:
    (BENCHMARKS | ON_REQUEST)[name]()
