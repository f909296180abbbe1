"""A real S3-compatible server on loopback: SeaweedFS."""

import json
import shutil
import socket
import subprocess
import tempfile
import time
from contextlib import ExitStack, suppress
from pathlib import Path

import pytest
from filelock import FileLock

KEY, SECRET = "keeper", "not-a-real-secret"
_PORTS = ["master.port", "volume.port", "filer.port", "s3.port"]


def weed():
    prefix = Path(tempfile.gettempdir(), "tweetlake-seaweedfs")
    with FileLock(f"{prefix}.lock"):
        if not shutil.which("weed") and not (prefix / "bin/weed").exists() and shutil.which("micromamba"):
            subprocess.run(
                ["micromamba", "create", "-qy", "-p", prefix, "-c", "conda-forge", "seaweedfs"],
                capture_output=True,
                check=False,
            )
    return (
        shutil.which("weed")
        or shutil.which(prefix / "bin/weed")
        or pytest.skip("weed is not installed; conda-forge has it in seaweedfs")
    )


class S3Server:
    def __init__(self, folder):
        with ExitStack() as probes:
            names = [*_PORTS, *(f"{name}.grpc" for name in _PORTS)]
            self._ports = {
                name: probes.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1] for name in names
            }
        identity = {
            "name": KEY,
            "credentials": [{"accessKey": KEY, "secretKey": SECRET}],
            "actions": ["Admin", "Read", "Write", "List"],
        }
        (folder / "s3.json").write_text(json.dumps({"identities": [identity]}))
        self._folder = folder
        self.environment = {
            "AWS_ENDPOINT_URL": f"http://127.0.0.1:{self._ports['s3.port']}",
            "AWS_ACCESS_KEY_ID": KEY,
            "AWS_SECRET_ACCESS_KEY": SECRET,
            "AWS_REGION": "us-east-1",
        }

    def start(self):
        from obstore.store import from_url

        options = ["-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-s3", "-s3.config=s3.json", "-s3.port.iceberg=0", "-dir=."]
        options += [
            "-master.volumeSizeLimitMB=64",
            "-volume.max=100",
            "-master.telemetry=false",
            "-master.electionTimeout=1s",
        ]
        options += [f"-{name}={port}" for name, port in self._ports.items()]
        self._process = subprocess.Popen(
            [weed(), "server", *options], cwd=self._folder, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
        )
        config = {name.lower(): value for name, value in self.environment.items()}
        store = from_url(
            "s3://archive", config=config, client_options={"allow_http": True}, retry_config={"max_retries": 0}
        )
        deadline = time.monotonic() + 120
        while True:
            assert self._process.poll() is None and time.monotonic() < deadline, "SeaweedFS did not start"
            with suppress(Exception):
                # The first write makes the bucket.
                store.put("ready", b"x" * 9999)
                return
            time.sleep(0.2)

    def stop(self):
        self._process.kill()
        self._process.wait()
