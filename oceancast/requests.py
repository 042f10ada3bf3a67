"""Call a URL that is a secret, under one deadline for the whole exchange.

httpx's own timeouts start afresh with each byte, so a server that drips its reply could hold a
cycle for ever.
"""

import asyncio
import logging
from contextlib import closing, suppress
from functools import cache

import httpx

from oceancast.errors import ConfigError

DEADLINE_SECONDS = 15.0
BODY_SECONDS = 0.2

Headers = dict[str, str] | None

logging.getLogger("httpx").setLevel(logging.WARNING)  # it logs each URL
_ssl_context = cache(httpx.create_ssl_context)  # loading the certificates takes longer than a call


class UnreachableError(ConfigError):
    """The server did not answer in time. The message never holds the URL."""


class Session:
    """Calls made in turn, which share a connection if the server lets them. Close it after."""

    def __init__(self) -> None:
        self._runner = asyncio.Runner()
        self._client = httpx.AsyncClient(verify=_ssl_context(), timeout=DEADLINE_SECONDS)

    def request(
        self, method: str, url: str, body: bytes | None = None, headers: Headers = None
    ) -> httpx.Response:
        """Return the reply's status and headers. Its body is dropped, and no redirect followed."""
        try:
            return self._runner.run(self._exchange(method, url, body, headers))
        except (httpx.HTTPError, httpx.InvalidURL, TimeoutError) as error:
            raise UnreachableError(f"it cannot be reached ({type(error).__name__})") from None

    def close(self) -> None:
        with self._runner:
            self._runner.run(self._client.aclose())

    async def _exchange(
        self, method: str, url: str, body: bytes | None, headers: Headers
    ) -> httpx.Response:
        call = self._client.build_request(method, url, content=body, headers=headers)
        async with asyncio.timeout(DEADLINE_SECONDS):
            reply = await self._client.send(call, stream=True)
        with suppress(httpx.HTTPError, TimeoutError):  # only a reply read to its end frees the line
            async with asyncio.timeout(BODY_SECONDS):
                async for _ in reply.aiter_raw():
                    pass
        await reply.aclose()
        return reply


def request(method: str, url: str) -> httpx.Response:
    with closing(Session()) as session:
        return session.request(method, url)
