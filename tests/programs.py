"""System programs that tests need: found, installed where that is allowed, or named in a skip."""

import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest
from filelock import FileLock


def find(program):
    return shutil.which(program, path=f"{os.environ['PATH']}{os.pathsep}/usr/sbin")


def require(program, package):
    with FileLock(Path(tempfile.gettempdir(), f"tweetlake-install-{os.getuid()}.lock")):
        if not find(program) and os.geteuid() == 0 and find("apt-get"):
            quiet = {"env": os.environ | {"DEBIAN_FRONTEND": "noninteractive"}, "capture_output": True, "check": False}
            subprocess.run(["apt-get", "update"], **quiet)
            subprocess.run(["apt-get", "install", "--yes", "--no-install-recommends", package], **quiet)
    if not find(program):
        pytest.skip(f"{program} is not installed; Debian has it in {package}")
    return find(program)
