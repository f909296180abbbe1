"""Exports of the big lake's first posts, at each door."""

import filecmp
import shutil
from collections.abc import Callable
from functools import partial
from pathlib import Path
from urllib.request import urlopen

import duckdb
import pyarrow.parquet as pq
from deltalake import DeltaTable

from benchmarks.inputs import WORK
from benchmarks.loading import big_lake
from benchmarks.measuring import TWEETLAKE, figure, goal, heading, median_seconds, run_command, settle_disk
from tests.serving import serving
from tweetlake import Lake
from tweetlake.model.post import SHOWN

POSTS, WORKBOOK_POSTS = 3_000_000, 200_000


def _seconds(write: Callable[[], object], path: Path) -> float:
    path.unlink(missing_ok=True)
    settle_disk()
    return median_seconds(write, runs=1)


def _first_segments(lake: Path) -> tuple[list[str], int]:
    """Whole segments, since a LIMIT would slow DuckDB down."""
    files, posts = [], 0
    for file in sorted(DeltaTable(lake / "posts").file_uris(), key=_first_sequence):
        if posts < POSTS:
            files.append(file)
            posts += pq.read_metadata(file).num_rows
    return files, posts


def _first_sequence(file: str) -> int:
    return pq.ParquetFile(file).read_row_group(0, ["sequence"])["sequence"][0].as_py()


def _download(address: str, path: Path) -> None:
    with urlopen(address) as reply, path.open("wb") as file:
        shutil.copyfileobj(reply, file, 1 << 20)


def text(form: str) -> None:
    lake, first, other = big_lake(), WORK / f"export.{form}", WORK / f"export-again.{form}"
    files, posts = _first_segments(lake)
    heading(f"Export {posts:,} posts as {form}")
    held = pq.read_schema(files[0]).names
    columns = ", ".join(name if name in held else f"NULL AS {name}" for name in SHOWN)
    copy = f"COPY (SELECT {columns} FROM read_parquet({files})) TO '{other}' (FORMAT {form.removesuffix('l')})"
    peer = _seconds(partial(duckdb.sql, copy), other)
    figure("seconds for DuckDB's COPY of the same columns", f"{peer:.2f}")
    # Large enough to compile the writer.
    Lake(lake).select().export(other, limit=posts // 5)
    with serving(lake) as client:
        address = f"http://127.0.0.1:{client.port}/api/export?format={form}&limit={posts}"
        doors = {
            "Python": (partial(Lake(lake).select().export, first, limit=posts), first),
            "command": (
                partial(run_command, TWEETLAKE, "export", "--lake", lake, "--limit", posts, "-o", other),
                other,
            ),
            "HTTP": (partial(_download, address, other), other),
        }
        for door, (write, path) in doors.items():
            seconds = _seconds(write, path)
            goal(f"{door}: {seconds:.2f} s; times DuckDB's rate", peer / seconds, 1)
            assert path == first or filecmp.cmp(first, path, shallow=False)
    first.unlink()
    other.unlink()


def workbook() -> None:
    lake, path = big_lake(), WORK / "export.xlsx"
    heading(f"Export {WORKBOOK_POSTS:,} posts as xlsx, whole command")
    run = run_command(TWEETLAKE, "export", "--lake", lake, "--limit", WORKBOOK_POSTS, "-o", path)
    goal("posts a second", WORKBOOK_POSTS / run.seconds, 20_000)
    path.unlink()
