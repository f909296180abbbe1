"""One lake of slim posts, measured as it grows to 1, 10 and 100 million."""

import shutil
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from benchmarks.inputs import MILLION, WORK
from benchmarks.measuring import TWEETLAKE, figure, heading, median_seconds, run_command, size_of
from tweetlake import Lake

_LINE = (
    '{"id_str":"|","created_at":"|","text":"w| w| w| #t|","entities":{"hashtags":[{"text":"t|"}]},'
    '"user":{"id_str":"|","screen_name":"u|"}}\n'
)
# A day's posts.
_DAY = MILLION // 10


def slim_posts(path: Path, start: int, stop: int) -> Path:
    with path.open("wb") as file:
        for first in range(start, stop, MILLION):
            numbers, random = np.arange(first, min(stop, first + MILLION)), np.random.default_rng(first)
            *words, tag, author = (
                (random.random(len(numbers)) ** 4 * size).astype(int) for size in [10**6] * 4 + [10**7]
            )
            values = [numbers + 10**6, 1_300_000_000 + numbers * 86400 // _DAY, *words, tag, tag, author, author]
            texts = [pa.array(column).cast(pa.string()) for column in values]
            pieces = [piece for pair in zip(_LINE.split("|"), [*texts, ""], strict=True) for piece in pair]
            lines = pc.binary_join_element_wise(*pieces, "")
            file.write(lines.buffers()[2][: pc.sum(pc.binary_length(lines)).as_py()])
    return path


def scale() -> None:
    shutil.rmtree(lake := WORK / "lake-scale", ignore_errors=True)
    source, size = WORK / "slim.jsonl", 0
    for target in (MILLION, 10 * MILLION, 100 * MILLION):
        heading(f"{target:,} slim posts")
        run = run_command(
            TWEETLAKE, "load", "slim", slim_posts(source, size, target), "--lake", lake, watch_memory=True
        )
        figure("load", f"{(target - size) / run.seconds:,.0f} a second, {run.peak_bytes / 2**30:.2f} GiB")
        figure("size", f"{size_of(lake) / 1e9:.2f} GB in {len(list(lake.glob('indexes/*')))} index files")
        figure("open", f"{median_seconds(lambda: Lake(lake).select()) * 1000:.1f} ms")
        opened = Lake(lake)
        figure(
            "count a rare tag",
            f"{median_seconds(lambda opened=opened: opened.select('#t999990').count()) * 1000:.2f} ms",
        )
        day = run_command(TWEETLAKE, "load", "slim", slim_posts(source, target, size := target + _DAY), "--lake", lake)
        figure(f"add a day of {_DAY:,}", f"{day.seconds:.2f} s")
    source.unlink()
    shutil.rmtree(lake)
