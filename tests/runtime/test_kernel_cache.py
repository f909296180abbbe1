"""Compiled code is kept where only its user can change it, and works without being kept."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import tweetlake
from tests.helpers import file_of, lines, tweet
from tweetlake.runtime import kernel_cache

NAME = f"tweetlake-kernels-{os.geteuid()}"
USE_A_KERNEL = """
import numba, numpy
from tweetlake.runtime.kernels import hash_of
assert hash_of(numpy.zeros(3, numpy.uint8)) > 0 and not numba.config.CACHE_DIR
print(hash_of.stats.cache_path, len(hash_of.stats.cache_hits))
"""


def run(program, **environment):
    return subprocess.check_output([sys.executable, "-c", program], env=environment, text=True).split()


def test_a_service_account_compiles_once(tmp_path):
    installed = shutil.copytree(
        Path(tweetlake.__file__).parent, tmp_path / "site/tweetlake", ignore=shutil.ignore_patterns("__pycache__")
    )
    # A file in a folder's place stops root too.
    for blocked in (installed / "runtime/__pycache__", tmp_path / "home"):
        blocked.touch()
    places = {"PYTHONPATH": str(installed.parent), "HOME": str(tmp_path / "home"), "TMPDIR": str(tmp_path)}
    (folder, first_hits), (_, later_hits) = run(USE_A_KERNEL, **places), run(USE_A_KERNEL, **places)
    assert (Path(folder).parent, first_hits, later_hits) == (tmp_path / NAME, "0", "1")


def test_kernels_work_with_no_place_for_a_cache():
    nowhere = "from tweetlake.runtime import kernel_cache\nkernel_cache._places = list"
    assert run(nowhere + USE_A_KERNEL, PYTHONPATH=str(Path(tweetlake.__file__).parents[1])) == ["None", "0"]


def replace_with_link(folder):
    folder.symlink_to(folder.rename(folder.with_name("elsewhere")))


def give_away(folder):
    if os.geteuid():
        pytest.skip("only root can give a folder away")
    os.chown(folder, 12345, 12345)


@pytest.mark.parametrize(
    ("change", "is_used"),
    [
        (lambda folder: None, True),
        (lambda folder: folder.parent.chmod(0o1777), True),
        (lambda folder: folder.chmod(0o770), False),
        (lambda folder: folder.chmod(0o1777), False),
        (lambda folder: folder.parent.chmod(0o777), False),
        (lambda folder: folder.parent.parent.chmod(0o775), False),
        (replace_with_link, False),
        (give_away, False),
        (lambda folder: give_away(folder.parent), False),
    ],
)
def test_a_folder_that_others_can_change_is_passed_over(tmp_path, monkeypatch, change, is_used):
    monkeypatch.setattr(kernel_cache, "_places", lambda: [tmp_path / "a/b", tmp_path / "other"])
    folder = kernel_cache.cache_folder()
    assert folder == tmp_path / "a/b" / NAME
    change(folder)
    assert kernel_cache.cache_folder() == (folder if is_used else tmp_path / "other" / NAME)


def test_small_first_commands_do_not_import_the_compiler():
    retweet = tweet(2, "RT @ada_x: hello", retweeted_status=tweet(1))
    first, second = file_of(lines(tweet(1), retweet, tweet(3, "other"))), file_of(lines(retweet, tweet(4, "more")))
    program = f"""
import sys, tweetlake
lake = tweetlake.Lake("lake")
lake.load("c", "{first}")
posts = lake.select()
posts.count(), posts.search(), posts.top("word"), posts.edges("retweet")
[posts.export(f"out.{{suffix}}") for suffix in ("csv", "jsonl", "xlsx")]
lake.withdraw("id:1")
lake.load("d", "{second}")
print(len(lake.select()), "numba" in sys.modules)
"""
    assert run(program, **os.environ) == ["2", "False"]
