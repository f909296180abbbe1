"""Telling a dead link from a fault in our network."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress

from tweetlake.errors import NetworkError
from tweetlake.links.following import Followed, Follower

_MOST_DOUBTS = 50
# Looked up, but never connected to, when no link has answered yet.
_ALWAYS_THERE = "example.com"


class NetworkWatch:
    """Holds back the links that got no answer until the network has shown that it works."""

    def __init__(self, follower: Follower, take: Callable[[Followed], Awaitable[None]]) -> None:
        self._follower, self._take = follower, take
        self._doubts: list[Followed] = []
        self._answered: list[str] = []

    async def __call__(self, followed: Followed) -> None:
        if followed.reply:
            self._answered = [followed.reply.url, *self._answered[:2]]
        if not followed.is_doubtful:
            return await self._take(followed)
        self._doubts.append(followed)
        return await self.settle() if len(self._doubts) >= _MOST_DOUBTS else None

    async def settle(self) -> None:
        doubts, self._doubts = self._doubts, []
        if doubts and not await self._is_up():
            raise NetworkError(
                "No host answers, so this machine's network seems to be down. No link was recorded as dead for that. "
                "Run the command again when it is back."
            )
        for followed in doubts:
            await self._take(followed)

    async def _is_up(self) -> bool:
        for url in self._answered:
            if not (await self._follower.follow(url)).is_doubtful:
                return True
        with suppress(OSError):
            return not self._answered and bool(await asyncio.get_running_loop().getaddrinfo(_ALWAYS_THERE, 80))
        return False
