"""`python -m benchmarks [PART ...]`"""

import sys

from benchmarks import asking, databases, following, formats, loading, serving

PARTS = {
    "load": loading.load,
    "big-load": lambda: loading.big_lake(rebuild=True),
    "ask": asking.ask,
    "startup": asking.startup,
    "formats": formats.formats,
    "append": loading.append,
    "mysql": databases.databases,
    "follow": following.following,
    "index": serving.own_index,
    "serve": serving.rates,
    "serve-mixed": serving.mixed,
}
QUICKER = {"ask-parquet": lambda: asking.ask(scan_sources=False)}

if unknown := set(sys.argv[1:]) - {*PARTS, *QUICKER}:
    sys.exit(f"There is no part {min(unknown)}. Choose from {', '.join(PARTS | QUICKER)}.")
for name in sys.argv[1:] or PARTS:
    (PARTS | QUICKER)[name]()
