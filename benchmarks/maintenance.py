"""Backups against `cp -r`, and checking."""

import shutil

from benchmarks.inputs import MILLION, WORK, made_up
from benchmarks.loading import big_lake
from benchmarks.measuring import TWEETLAKE, figure, goal, heading, run_command, settle_disk
from tweetlake import Lake


def plain_copy(name: str):
    """Copies the big lake as a load leaves it, without what other benchmarks have prepared."""
    shutil.rmtree(WORK / name, ignore_errors=True)
    shutil.copytree(big_lake(), WORK / name, ignore=shutil.ignore_patterns("ranking", "*.*.v*.index", "backups"))
    Lake(WORK / name).compact()
    settle_disk()
    return WORK / name


def backup() -> None:
    heading("Backing the big lake up")
    lake, copy, target = plain_copy("lake-kept"), WORK / "copied", WORK / "backup"
    for path in (copy, target):
        shutil.rmtree(path, ignore_errors=True)
    peer, flushing = run_command("cp", "-r", lake, copy).seconds, run_command("sync").seconds
    shutil.rmtree(copy)
    settle_disk()
    first = run_command(TWEETLAKE, "backup", target, "--lake", lake).seconds
    run_command(TWEETLAKE, "load", "bench", *made_up(MILLION // 10, seed=7), "--lake", lake)
    settle_disk()
    second = run_command(TWEETLAKE, "backup", target, "--lake", lake).seconds
    figure("cp -r, and the sync after it", f"{peer:.2f} s, {flushing:.2f} s")
    figure("first backup, and after 1% more posts", f"{first:.2f} s, {second:.2f} s")
    goal("first over cp -r", first / peer, 1.5, at_most=True)
    goal("second over first", second / first, 0.1, at_most=True)
    figure("check", f"{run_command(TWEETLAKE, 'check', '--lake', lake).seconds:.1f} s")
    for path in (lake, target):
        shutil.rmtree(path)
