import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from tweetlake import Lake

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def _in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("TWEETLAKE_LAKE", raising=False)


@pytest.fixture
def lake(tmp_path):
    return Lake(tmp_path / "lake")


def pytest_ignore_collect(collection_path):
    # The checks on real posts exist only where TWEETLAKE_DATA names a folder of them.
    if collection_path.name.startswith("test_real_") and not os.environ.get("TWEETLAKE_DATA"):
        return True
    return None


def pytest_report_header():
    return f"real data: {os.environ.get('TWEETLAKE_DATA') or 'not checked; set TWEETLAKE_DATA'}"


_DATA = Path(os.environ.get("TWEETLAKE_DATA", "")).absolute()


@pytest.fixture(scope="session")
def data():
    return _DATA


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.skipped and os.environ.get("CI") == "true":
        report.outcome, report.longrepr = "failed", f"A skip is a failure under CI: {report.longrepr[-1]}"
    return report
