"""Hosts on loopback that answer after 50 ms. A path that starts with /hang never answers."""

import asyncio
import sys

HOSTS = [f"127.0.1.{number}" for number in range(1, 201)]
_REPLY = b"HTTP/1.1 200 OK\r\nContent-Type: text/html\r\nContent-Length: 15\r\n\r\n<html>hi</html>"


class Site(asyncio.Protocol):
    def connection_made(self, transport):
        self._transport = transport

    def data_received(self, data):
        if not data.startswith(b"GET /hang"):
            asyncio.get_running_loop().call_later(0.05, self._transport.write, _REPLY)


async def main():
    await asyncio.get_running_loop().create_server(Site, HOSTS, int(sys.argv[1]), backlog=1024)
    print("ready", flush=True)
    await asyncio.Future()


if __name__ == "__main__":
    asyncio.run(main())
