"""One config to a region's folder. Two would withdraw each other's alerts in turn."""

import socket
from pathlib import Path

from oceancast.config import Region, load_region
from oceancast.errors import ConfigError
from oceancast.fingerprint import fingerprint
from oceancast.storage.store import Document, state

KEY = "owner.json"


class Owner(Document):
    """The config that last ran a cycle."""

    host: str
    config: Path
    alerting: str  # a fingerprint of what decides its alerts, and who gets them


def open_region(config: Path) -> Region:
    """Load a config, and refuse it if another one runs a region of that name in its store."""
    region = load_region(config)
    require_ownership(region, config)
    return region


def require_ownership(region: Region, config: Path) -> None:
    """Pass the owner's own file, however it was edited, and a config that has been moved."""
    ours, owner = _owner(region, config), state(region).load(KEY, Owner)
    if owner is None or owner.config == ours.config:
        return
    # Another host's file cannot be read from here, so it is taken to be still in use.
    is_elsewhere = owner.host != ours.host and not state(region).is_local
    if _is_rival(owner.config, region) or (is_elsewhere and owner.alerting != ours.alerting):
        raise ConfigError(
            f"{owner.config} on {owner.host} already runs a region named {region.name!r} in this "
            f"store, and the two would withdraw each other's alerts. Give {config} another name. "
            f"If it replaces that config, delete {state(region).locate(KEY)}."
        )


def take_ownership(region: Region, config: Path) -> None:
    require_ownership(region, config)
    if (ours := _owner(region, config)) != state(region).load(KEY, Owner):
        state(region).save(KEY, ours)


def _owner(region: Region, config: Path) -> Owner:
    sites, hooks = [site.name for site in region.sites], [hook.name for hook in region.webhooks]
    alerting = fingerprint(region.bbox, region.heatwaves, sites, hooks, region.chains)
    return Owner(host=socket.gethostname(), config=config.resolve(), alerting=alerting)


def _is_rival(config: Path, region: Region) -> bool:
    try:
        other = load_region(config)
    except ConfigError:
        return False
    return state(other) == state(region) and other != region
