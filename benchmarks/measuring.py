"""Timing calls and commands, and printing figures against their goals."""

import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import psutil

TWEETLAKE = str(Path(sys.executable).with_name("tweetlake"))


class Run(NamedTuple):
    seconds: float
    # The most memory that any one of its processes held.
    peak_bytes: int


def run_command(*command: object, watch_memory: bool = False) -> Run:
    started = time.perf_counter()
    process = subprocess.Popen(list(map(str, command)), stdout=subprocess.DEVNULL, stderr=subprocess.PIPE)
    peak = 0
    while watch_memory:
        with suppress(psutil.Error, OSError):
            driver = psutil.Process(process.pid)
            peak = max([peak, *map(_peak_memory, [driver, *driver.children()])])
        with suppress(subprocess.TimeoutExpired):
            process.wait(0.25)
            break
    errors = process.communicate()[1]
    if process.returncode:
        raise SystemExit(f"{command} failed:\n{errors.decode()}")
    return Run(time.perf_counter() - started, peak)


def _peak_memory(process: psutil.Process) -> int:
    if sys.platform != "linux":
        return process.memory_info().rss
    lines = Path(f"/proc/{process.pid}/status").read_text().splitlines()
    return max((int(line.split()[1]) * 1024 for line in lines if line.startswith("VmHWM")), default=0)


def median_seconds(call: Callable[[], object], runs: int = 7, budget: float = 3.0) -> float:
    """The median of several runs. A slow call gets fewer, so that all fit in about `budget` seconds."""
    times = []
    while len(times) < runs and sum(times) < budget:
        started = time.perf_counter()
        call()
        times.append(time.perf_counter() - started)
    return statistics.median(times)


def size_of(*paths: Path) -> int:
    return sum(file.stat().st_size for path in paths for file in [path, *path.rglob("*")] if file.is_file())


def settle_disk() -> None:
    """Flushes the disk cache, so that one contestant does not pay for writing what the last one left there."""
    os.sync()


def heading(text: str) -> None:
    print(f"\n== {text}", flush=True)


def figure(name: str, value: str) -> None:
    print(f"{name:<58} {value}", flush=True)


def goal(name: str, value: float, wanted: float, at_most: bool = False) -> None:
    is_met = value <= wanted if at_most else value >= wanted
    figure(
        name, f"{value:,.2f}  (goal: {'at most' if at_most else 'at least'} {wanted:,}) {'met' if is_met else 'MISSED'}"
    )
