"""Servers on loopback that replay events in the real shapes. The benchmarks use them too."""

import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlsplit

from websockets.exceptions import ConnectionClosed
from websockets.sync.server import serve

START = 1_783_175_888_000_000


def sky_event(number, text="hello", operation="create", microseconds=None):
    record = {"$type": "app.bsky.feed.post", "text": text, "createdAt": "2099-01-01T00:00:00Z", "langs": ["en"]}
    commit = {"operation": operation, "collection": "app.bsky.feed.post", "rkey": str(number), "record": record}
    return {
        "did": f"did:plc:{number % 5}",
        "time_us": microseconds or START + number * 1000,
        "kind": "commit",
        "commit": commit,
    }


@contextmanager
def jetstream(handle):
    """Calls `handle(socket, cursor)` for each connection. Gives the address."""

    def connected(socket):
        query = parse_qs(urlsplit(socket.request.path).query)
        assert "app.bsky.feed.post" in query["wantedCollections"]
        try:
            handle(socket, int(query.get("cursor", [0])[0]))
        except ConnectionClosed:
            return

    with serve(connected, "127.0.0.1", 0, compression=None, ping_interval=None) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"ws://127.0.0.1:{server.socket.getsockname()[1]}"


@contextmanager
def mastodon(statuses, stream=None, refuse=lambda: None):
    """`stream(write)` serves the streaming API. `refuse()` may give a status and headers for a timeline request."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            path, query = urlsplit(self.path).path, parse_qs(urlsplit(self.path).query)
            if path.startswith("/api/v1/streaming"):
                self._start(200 if self.headers["Authorization"] == "Bearer secret" else 401)
                stream(self.wfile.write)
            elif path == "/api/v2/instance":
                self._start(200)
                self.wfile.write(
                    json.dumps({"configuration": {"urls": {"streaming": f"ws://{self.headers['Host']}"}}}).encode()
                )
            elif refusal := refuse():
                self._start(*refusal)
            else:
                newer = [status for status in statuses if int(status["id"]) > int(query.get("min_id", [0])[0])]
                self._start(200)
                self.wfile.write(json.dumps((newer[:40] if "min_id" in query else newer[-40:])[::-1]).encode())

        def _start(self, status, headers=()):
            self.send_response(status)
            for header in headers:
                self.send_header(*header)
            self.end_headers()

        def log_message(self, *arguments):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()
