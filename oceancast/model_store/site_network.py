"""The outcome of the networks' last contest at the loggers: its day, and the winner if any."""

import logging
from datetime import date
from typing import TYPE_CHECKING

from oceancast.config import Region
from oceancast.errors import StoreError
from oceancast.models.training.checkpoint import Checkpoint
from oceancast.storage.store import state

if TYPE_CHECKING:
    from oceancast.models.site.networks import SiteNetwork

log = logging.getLogger(__name__)

KEY = "loggers/network.safetensors"


def save_contest(region: Region, day: date, winner: SiteNetwork | None) -> None:
    parts = {"winner": winner.to_checkpoint()} if winner else {}
    state(region).write(KEY, Checkpoint.of_parts(parts, day=day.isoformat()).to_bytes())


def last_contest(region: Region) -> date | None:
    saved = _load(region)
    return date.fromisoformat(saved.metadata["day"]) if saved else None


def serving_network(region: Region, day: date) -> SiteNetwork | None:
    """Return the winner, for a forecast from a later day than any that it has learned from."""
    saved = _load(region)
    if not (saved and saved.part_names and date.fromisoformat(saved.metadata["day"]) < day):
        return None
    from oceancast.models.site.networks import SiteNetwork

    return SiteNetwork.from_checkpoint(saved.part("winner"))


def _load(region: Region) -> Checkpoint | None:
    """A damaged file counts as none, since the contest can be held again."""
    try:
        content = state(region).read(KEY)
        return Checkpoint.from_bytes(content) if content else None
    except StoreError as error:
        log.warning("The loggers are forecast without a network. %s", error)
        return None
