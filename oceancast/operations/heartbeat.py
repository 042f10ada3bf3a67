"""Tell an outside monitor that a cycle went well, since a dead host cannot report itself."""

import logging

from oceancast.config import Region
from oceancast.config.secrets import secret
from oceancast.requests import UnreachableError, request

log = logging.getLogger(__name__)


def send_heartbeat(region: Region) -> None:
    """Call the monitor, if the region has one.

    A failure is only logged: the silence is itself the monitor's alarm. The URL is a secret.
    """
    name = region.operations.heartbeat_url_env
    if name is None:
        return
    if not (url := secret(name)):
        log.warning("No heartbeat was sent: set %s", name)
        return
    try:
        if not (reply := request("GET", url)).is_success:
            log.warning("The heartbeat in %s was answered with %d", name, reply.status)
    except UnreachableError as error:
        log.warning("The heartbeat in %s was not received: %s", name, error)
