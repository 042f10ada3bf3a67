"""Call a URL that is a secret, under one deadline for the whole exchange.

A timeout that starts afresh with each byte would let a server that drips its reply hold a cycle for
ever. aiohttp takes a third of the time that httpx does over a call, which tells in a heatwave.
"""

import asyncio
from collections.abc import Mapping
from contextlib import closing, suppress
from functools import cache
from typing import NamedTuple
from urllib.request import getproxies, proxy_bypass

import aiohttp
import httpx
from yarl import URL

from oceancast import __version__
from oceancast.errors import ConfigError

DEADLINE_SECONDS = 15.0
BODY_SECONDS = 0.2
FAULTS = aiohttp.ClientError, httpx.InvalidURL, ValueError, OSError

Headers = Mapping[str, str]

_ssl_context = cache(httpx.create_ssl_context)  # loading the certificates takes longer than a call


class UnreachableError(ConfigError):
    """The server did not answer in time. The message never holds the URL."""


class Answer(NamedTuple):
    status: int
    headers: Headers

    @property
    def is_success(self) -> bool:
        return 200 <= self.status < 300


class Session:
    """Calls to one URL in turn, which share a connection if the server lets them. Close it."""

    def __init__(self, url: str) -> None:
        self._runner, self._route = asyncio.Runner(), cache(lambda: _route(url))
        self._client = self._runner.run(_client())

    def request(
        self, method: str, body: bytes | None = None, headers: Headers | None = None
    ) -> Answer:
        """The reply's body is dropped, and no redirect is followed."""
        try:
            return self._runner.run(self._exchange(method, body, headers))
        except FAULTS as error:
            raise UnreachableError(f"it cannot be reached ({type(error).__name__})") from None

    def close(self) -> None:
        with self._runner:
            self._runner.run(self._client.close())

    async def _exchange(self, method: str, body: bytes | None, headers: Headers | None) -> Answer:
        url, proxy = self._route()
        await asyncio.sleep(0)  # lets the loop notice a connection that was closed since the last
        async with asyncio.timeout(DEADLINE_SECONDS):
            reply = await self._client.request(
                method, url, data=body, headers=headers, proxy=proxy, allow_redirects=False
            )
        async with reply:
            if not reply.content.is_eof():  # only a reply that has come to its end frees the line
                with suppress(*FAULTS):
                    async with asyncio.timeout(BODY_SECONDS):
                        async for _ in reply.content.iter_any():
                            pass
        return Answer(reply.status, reply.headers)


def request(method: str, url: str) -> Answer:
    with closing(Session(url)) as session:
        return session.request(method)


async def _client() -> aiohttp.ClientSession:
    return aiohttp.ClientSession(
        connector=aiohttp.TCPConnector(ssl=_ssl_context()),
        headers={"user-agent": f"oceancast/{__version__}"},
        auto_decompress=False,
    )


def _route(url: str) -> tuple[URL, str | None]:
    """Return the URL with its escapes as they are, since its query may be signed, and its proxy."""
    target, proxies = URL(str(httpx.URL(url)), encoded=True), getproxies()
    proxy = proxies.get(target.scheme) or proxies.get("all")
    if proxy is None or proxy_bypass(f"{target.host}:{target.port}"):
        return target, None
    return target, proxy if "://" in proxy else f"http://{proxy}"
