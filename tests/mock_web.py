"""Sites and a Wayback Machine on loopback that stall, loop, lie and send odd bytes."""

import socket
import threading
import time
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlsplit


def reply(status=200, body=b"<html><title>Page</title></html>", **headers):
    given = {"Content_Type": "text/html", "Content_Length": len(body), "Connection": "close"} | headers
    head = "".join(f"{name.replace('_', '-')}: {value}\r\n" for name, value in given.items() if value is not None)
    return f"HTTP/1.1 {status} X\r\n{head}\r\n".encode("latin-1") + body


def redirect(location, **headers):
    return reply(301, b"", Location=location, **headers)


def dripping(request):
    yield reply(body=b"", Content_Length=None)
    while True:
        time.sleep(0.1)
        yield b"x"


def endless(request):
    yield reply(body=b"", Content_Length=None)
    while True:
        yield b"x" * 65536


def hanging(request):
    request.rfile.read(1)
    return []


class Site(ThreadingHTTPServer):
    """A route is bytes, or a function from the request to bytes or pieces of them. `*` is any other path."""

    daemon_threads = True
    request_queue_size = 200

    def __init__(self, routes):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.routes, self.asked, self.times = routes, [], []
        self.url = f"http://127.0.0.1:{self.server_port}"


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.asked.append(self.path)
        self.server.times.append(time.monotonic())
        routes, self.query = (
            self.server.routes,
            {name: values[0] for name, values in parse_qs(urlsplit(self.path).query).items()},
        )
        route = routes.get(self.path) or routes.get(urlsplit(self.path).path) or routes.get("*", reply(404))
        answer = route(self) if callable(route) else route
        with suppress(OSError):
            for piece in [answer] if isinstance(answer, bytes) else answer:
                self.wfile.write(piece)


@contextmanager
def site(routes):
    with Site(routes) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


def stub_resolver(monkeypatch, names):
    """Only these names have an address, and no real look-up is made."""

    def getaddrinfo(host, port, *arguments, **options):
        if host not in names:
            raise socket.gaierror(socket.EAI_NONAME, "Name or service not known")
        return [(socket.AF_INET, socket.SOCK_STREAM, 6, "", ("127.0.0.1", port))]

    monkeypatch.setattr(socket, "getaddrinfo", getaddrinfo)


def capture(stamp, url, status=200):
    return f"key)/ {stamp} {url} {'warc/revisit' if status == '-' else 'text/html'} {status} DIGEST 100\n".encode()
