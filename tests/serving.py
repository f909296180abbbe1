"""A real server on loopback."""

import http.client
import json
import re
import subprocess
import time
from contextlib import closing, contextmanager
from typing import NamedTuple
from urllib.parse import urlencode

from tests.helpers import COMMAND


class Reply(NamedTuple):
    status: int
    headers: http.client.HTTPMessage
    body: bytes

    def json(self):
        return json.loads(self.body)


class Client(NamedTuple):
    port: int
    process: subprocess.Popen

    def get(self, path, headers=(), method="GET", **parameters):
        with closing(http.client.HTTPConnection("127.0.0.1", self.port, timeout=120)) as connection:
            address = f"{path}?{urlencode(parameters, doseq=True)}" if parameters else path
            connection.request(method, address, headers=dict(headers))
            reply = connection.getresponse()
            return Reply(reply.status, reply.headers, reply.read())


@contextmanager
def serving(lake, *options):
    command = [*COMMAND, "serve", "--lake", str(lake), "--port", "0", *options]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            client = Client(int(re.search(r":(\d+)/", process.stderr.readline())[1]), process)
            eventually(lambda: client.get("/health"))
            yield client
        finally:
            process.terminate()
        assert process.stderr.read() == ""


def eventually(check, seconds=60):
    deadline = time.monotonic() + seconds
    while True:
        try:
            if result := check():
                return result
        except ConnectionError:
            pass
        assert time.monotonic() < deadline
        time.sleep(0.05)
