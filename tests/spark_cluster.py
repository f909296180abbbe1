"""A real standalone Spark cluster on loopback: a master and two workers of one core, each its own process."""

import os
import socket
import subprocess
import sys
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import psutil
import pyspark

from tests.serving import eventually

ENVIRONMENT = {
    "SPARK_LOCAL_IP": "127.0.0.1",
    "PYSPARK_PYTHON": sys.executable,
    "SPARK_HOME": str(Path(pyspark.__file__).parent),
}


@contextmanager
def spark_cluster(folder, environment=()):
    """Gives the master's address and the workers' processes."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]

    def start(role, *arguments):
        command = [
            f"{ENVIRONMENT['SPARK_HOME']}/bin/spark-class",
            f"org.apache.spark.deploy.{role}",
            "--host",
            "127.0.0.1",
            "--webui-port",
            "0",
        ]
        settings = os.environ | ENVIRONMENT | dict(environment)
        process = psutil.Popen(
            [*command, *map(str, arguments)], env=settings, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
        )
        running.callback(stop, process)
        return process

    def stop(process):
        for own in [*process.children(recursive=True), process]:
            with suppress(psutil.NoSuchProcess):
                own.kill()

    with ExitStack() as running:
        master = f"spark://127.0.0.1:{port}"
        start("master.Master", "--port", port)
        eventually(lambda: socket.create_connection(("127.0.0.1", port)).close() is None)
        yield (
            master,
            [
                start("worker.Worker", "--cores", 1, "--memory", "4g", "--work-dir", folder / f"worker{n}", master)
                for n in (1, 2)
            ],
        )
