"""Which runs the history should hold, and which it does."""

from datetime import date

from pydantic import BaseModel, Field

from oceancast.config import Region
from oceancast.storage.published import Index, Release
from oceancast.storage.store import Document, state
from oceancast.variables import Chain


class Chunks(BaseModel):
    """What one of the cube's two sets of chunks holds."""

    places: str = ""  # a fingerprint
    runs: list[Release] = Field(default_factory=list)


class Ledger(Document):
    """It spares an update from reading what is already there. Without it, all is written anew."""

    cube: dict[str, Chunks] = Field(default_factory=dict)  # by the separator in their keys
    sites: dict[date, Release] = Field(default_factory=dict)
    withheld: str = ""  # a digest of the sites that were left out of those
    filled: str = ""  # a digest of the observations


def read_ledger(region: Region, chain: Chain) -> Ledger:
    return state(region).load(_key(region, chain), Ledger) or Ledger()


def save_ledger(region: Region, chain: Chain, ledger: Ledger) -> None:
    state(region).save(_key(region, chain), ledger)


def _key(region: Region, chain: Chain) -> str:
    return "/".join(filter(None, ["history", region.audience, f"{chain.product}.json"]))


def standing_runs(index: Index) -> list[Release]:
    """Return each issue date's newest version, except that no replay supersedes a live run."""
    ranked = sorted(index.runs, key=lambda run: (run.issued, run.mode == "live", run.version))
    return list({run.issued: run for run in ranked}.values())


def mode_of(release: Release) -> str:
    return release.mode or "unsorted"
