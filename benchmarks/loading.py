"""Loading: rate, memory and size."""

import bz2
import gzip
import shutil
import statistics
import sys
from pathlib import Path

from deltalake import DeltaTable

from benchmarks.inputs import DATA, MILLION, WORK, full_size, made_up
from benchmarks.measuring import TWEETLAKE, Run, figure, goal, heading, run_command, settle_disk, size_of
from tweetlake.runtime.workers import available_cores

GIB = 1 << 30


def load_into(lake: Path, sources: list[Path], fresh: bool = True) -> Run:
    if fresh:
        shutil.rmtree(lake, ignore_errors=True)
    settle_disk()
    return run_command(TWEETLAKE, "load", "bench", *sources, "--lake", lake, watch_memory=True)


def peer_load(sources: list[Path]) -> Run:
    shutil.rmtree(WORK / "peer", ignore_errors=True)
    settle_disk()
    run = run_command(sys.executable, "-m", "benchmarks.peer_load", WORK / "peer", *sources, watch_memory=True)
    shutil.rmtree(WORK / "peer")
    return run


def rate(count: int, run: Run) -> str:
    return f"{count / run.seconds:,.0f} a second ({run.seconds:.1f} s, {run.peak_bytes / GIB:.2f} GiB)"


def load() -> None:
    kind = "real tweets with fresh ids" if DATA else "made-up tweets (set TWEETLAKE_DATA for full-size real ones)"
    for files in (1, 4):
        heading(f"Load {MILLION:,} {kind}, from {files} gzip file{'s' if files > 1 else ''}; the better of two runs")
        sources = full_size(MILLION, files)
        runs = [(load_into(WORK / "lake-load", sources), peer_load(sources)) for _ in range(2)]
        ours, peer = (min(side) for side in zip(*runs, strict=True))
        figure("tweetlake", rate(MILLION, ours))
        figure("DuckDB, then tantivy", rate(MILLION, peer))
        goal("times the peer's rate", peer.seconds / ours.seconds, 2.5)
    goal("GiB for each core", ours.peak_bytes / GIB / available_cores(), 1, at_most=True)
    goal("lake size / gzip input", size_of(WORK / "lake-load") / size_of(*sources), 1.7, at_most=True)
    if DATA:
        sources = sorted(DATA.glob("twitter-v1/stocknet-*"))
        load_into(WORK / "lake-load", sources)
        goal(
            "the same for the stocknet files as they are",
            size_of(WORK / "lake-load") / size_of(*sources),
            1.7,
            at_most=True,
        )
    shutil.rmtree(WORK / "lake-load")
    _twarc(full_size(MILLION // 20, 1)[0], MILLION // 20)


def _twarc(source: Path, count: int) -> None:
    # What twarc's json2csv does for each line. The script itself is not in the package.
    script = (
        "import csv, gzip, json, os, sys; from twarc import json2csv\n"
        "sheet = csv.writer(open(os.devnull, 'w'))\n"
        "for line in gzip.open(sys.argv[1]): sheet.writerow(json2csv.get_row(json.loads(line)))"
    )
    figure(
        "twarc's converter to CSV (one core, no index)",
        rate(count, run_command(sys.executable, "-c", script, source, watch_memory=True)),
    )


def bzip2() -> None:
    heading(f"Load {(count := MILLION // 10):,} tweets from one bzip2 file")
    if not (source := WORK / f"{count}.jsonl.bz2").exists():
        source.write_bytes(bz2.compress(gzip.decompress(full_size(count, 1)[0].read_bytes())))
    ours = load_into(WORK / "lake-load", [source])
    unpacking = "import bz2, sys; file = bz2.open(sys.argv[1])\nwhile file.read(1 << 20): pass"
    peer = run_command(sys.executable, "-c", unpacking, source, watch_memory=True)
    figure("tweetlake", rate(count, ours))
    figure("only unpacking it, on one core", rate(count, peer))
    goal("times that rate", peer.seconds / ours.seconds, 1)
    shutil.rmtree(WORK / "lake-load")


def big_sources() -> list[Path]:
    return made_up(10 * MILLION, seed=1, files=10)


def big_lake(rebuild: bool = False) -> Path:
    lake = WORK / f"lake-{10 * MILLION}"
    if rebuild or not lake.exists():
        sources = big_sources()
        heading(f"Load {10 * MILLION:,} made-up tweets")
        run = load_into(lake, sources)
        figure("tweetlake", rate(10 * MILLION, run))
        goal("GiB for each core", run.peak_bytes / GIB / available_cores(), 1, at_most=True)
    return lake


def big_posts() -> str:
    """The big lake's posts as DuckDB reads them. The folder may also hold segments that an `undo` has dropped."""
    return f"read_parquet({DeltaTable(big_lake() / 'posts').file_uris()})"


def append() -> None:
    lake = big_lake()
    heading(f"Add 10,000 posts to {10 * MILLION:,}, whole command; the median of five loads")
    into_big, into_empty = [], []
    for seed in range(101, 106):
        sources = made_up(10_000, seed)
        into_empty.append(load_into(WORK / "lake-empty", sources).seconds)
        into_big.append(load_into(lake, sources, fresh=False).seconds)
    for _ in into_big:
        run_command(TWEETLAKE, "undo", "bench", "--yes", "--lake", lake)
    shutil.rmtree(WORK / "lake-empty")
    big, empty = statistics.median(into_big), statistics.median(into_empty)
    figure("into the big lake, into an empty one", f"{big:.2f} s, {empty:.2f} s")
    goal("ratio", big / empty, 2, at_most=True)
