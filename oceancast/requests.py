"""Call a URL that is a secret, under one deadline for the whole exchange.

httpx's own timeouts start afresh with each byte, so a server that drips its reply could hold a
cycle for ever.
"""

import asyncio
import logging
from functools import cache

import httpx

from oceancast.errors import ConfigError

DEADLINE_SECONDS = 15.0

logging.getLogger("httpx").setLevel(logging.WARNING)  # it logs each URL
_ssl_context = cache(httpx.create_ssl_context)  # loading the certificates takes longer than a call


class UnreachableError(ConfigError):
    """The server did not answer in time. The message never holds the URL."""


def request(
    method: str, url: str, body: bytes | None = None, headers: dict[str, str] | None = None
) -> httpx.Response:
    """Return the reply's status and headers. Its body is never read, nor a redirect followed."""

    async def exchange() -> httpx.Response:
        async with (
            asyncio.timeout(DEADLINE_SECONDS),
            httpx.AsyncClient(verify=_ssl_context(), timeout=DEADLINE_SECONDS) as client,
            client.stream(method, url, content=body, headers=headers) as reply,
        ):
            return reply

    try:
        return asyncio.run(exchange())
    except (httpx.HTTPError, httpx.InvalidURL, TimeoutError) as error:
        raise UnreachableError(f"it cannot be reached ({type(error).__name__})") from None
