"""The benchmarks' input files. They are made once, and kept in the work folder."""

import gzip
import json
import os
import re
from concurrent.futures import ThreadPoolExecutor
from itertools import islice
from pathlib import Path

import msgspec
from isal import igzip

from tweetlake.demo.tweets import made_up_tweets

WORK = Path(os.environ.get("TWEETLAKE_BENCH", ".bench")).absolute()
DATA = Path(os.environ["TWEETLAKE_DATA"]) if os.environ.get("TWEETLAKE_DATA") else None
# Scales every input, for a quick look. The documented figures use 1.
SCALE = float(os.environ.get("TWEETLAKE_BENCH_SCALE", "1"))
MILLION = int(1_000_000 * SCALE)


def real_tweets() -> list[bytes]:
    lines = {}
    for path in sorted(DATA.glob("twitter-v1/stocknet-*.jsonl.gz")):
        with igzip.open(path) as file:
            for line in file:
                lines.setdefault(re.search(rb'"id_str":"(\d+)"', line)[1], line)
    return list(lines.values())


def full_size(count: int, files: int) -> list[Path]:
    """Real tweets, repeated with fresh ids, or made-up ones without real data. Packed as `gzip` does by default."""
    folder = WORK / f"{'real' if DATA else 'small'}-{count}-in-{files}"
    if not folder.exists():
        partial = _empty(folder)
        lines = (
            real_tweets()
            if DATA
            else [json.dumps(t, separators=(",", ":")).encode() + b"\n" for t in made_up_tweets(100_000, 2)]
        )

        def write(file_number: int) -> None:
            with gzip.open(partial / f"{file_number:02}.jsonl.gz", "wb", compresslevel=6) as file:
                for start in range(count * file_number // files, stop := count * (file_number + 1) // files, 1000):
                    file.write(b"".join(_with_fresh_id(lines, n) for n in range(start, min(stop, start + 1000))))

        with ThreadPoolExecutor(os.cpu_count()) as pool:
            list(pool.map(write, range(files)))
        partial.rename(folder)
    return sorted(folder.iterdir())


def _with_fresh_id(lines: list[bytes], number: int) -> bytes:
    repeat, place = divmod(number, len(lines))
    old = re.search(rb'"id_str":"(\d+)"', lines[place])[1]
    return lines[place].replace(old, b"%d" % (int(old) + repeat * 4_194_301), 2)


def made_up(count: int, seed: int, files: int = 1) -> list[Path]:
    folder = WORK / f"made-up-{count}-seed-{seed}"
    if not folder.exists():
        partial = _empty(folder)
        tweets, encoder = made_up_tweets(count, seed), msgspec.json.Encoder()
        for file_number in range(files):
            with igzip.open(partial / f"{file_number:02}.jsonl.gz", "wb") as file:
                share = islice(tweets, -(-count // files))
                while batch := list(islice(share, 1000)):
                    file.write(encoder.encode_lines(batch))
        partial.rename(folder)
    return sorted(folder.iterdir())


def _empty(folder: Path) -> Path:
    partial = folder.with_name(f"{folder.name}.partial")
    partial.mkdir(parents=True, exist_ok=True)
    return partial
