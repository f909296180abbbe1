"""`python -m benchmarks [PART ...]`"""

import sys

from benchmarks import (
    asking,
    databases,
    enriching,
    features,
    following,
    formats,
    graphs,
    keeping,
    linking,
    loading,
    on_spark,
    page,
    scale,
    serving,
)

PARTS = {
    "load": loading.load,
    "big-load": lambda: loading.big_lake(rebuild=True),
    "ask": asking.ask,
    "startup": asking.startup,
    "formats": formats.formats,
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
    "backup": keeping.backup,
    "withdraw": keeping.withdraw,
    "spark-load": on_spark.load,
    "spark-rank": on_spark.rank,
    "index": serving.own_index,
    "serve": serving.rates,
    "serve-mixed": serving.mixed,
    "page": page.search_page,
}
ON_REQUEST = {
    "ask-parquet": lambda: asking.ask(scan_sources=False),
    "pagerank-10gb": graphs.huge_pagerank,
    "scale": scale.scale,
    "features-small": features.small,
    "features-large": features.large,
}

if unknown := set(sys.argv[1:]) - {*PARTS, *ON_REQUEST}:
    sys.exit(f"There is no part {min(unknown)}. Choose from {', '.join(PARTS | ON_REQUEST)}.")
for name in sys.argv[1:] or PARTS:
    (PARTS | ON_REQUEST)[name]()
