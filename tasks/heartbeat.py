"""Tell an outside monitor that a cycle went well, since a dead host cannot report itself."""

import logging
import os

import httpx

from oceancast.config import Region

log = logging.getLogger(__name__)


def send_heartbeat(region: Region) -> None:
    """A failure is only logged: the silence is itself the monitor's alarm. The URL is a secret."""
    name = region.operations.heartbeat_url_env
    if name is None:
        return
    try:
        httpx.get(os.environ[name], timeout=10).raise_for_status()
    except KeyError:
        log.warning("No heartbeat was sent: set %s", name)
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        log.warning("The heartbeat in %s was not received (%s)", name, type(error).__name__)
