"""The reference that a cycle's tasks pass between them: which region, input and issue time."""

from dataclasses import dataclass
from datetime import date
from typing import Literal

import pandas as pd
import xarray as xr

from oceancast.config import Region
from oceancast.errors import InputError
from oceancast.fingerprint import fingerprint
from oceancast.storage.archive import Archive
from oceancast.storage.archive.writing import migrate
from oceancast.storage.store import Store, state
from oceancast.variables import Chain

Mode = Literal["live", "replay"]


@dataclass(frozen=True)
class Run:
    region: Region
    chain: Chain
    snapshot: str
    issued: date  # the last observed step
    as_of: date | None

    @property
    def mode(self) -> Mode:
        return "live" if self.as_of is None else "replay"

    @property
    def archive(self) -> Archive:
        return Archive(self.region, self.chain)

    @property
    def variables(self) -> list[str]:
        return self.archive.variables(self.snapshot, self.issued)

    @property
    def calendar(self) -> pd.DatetimeIndex:
        """Every step from the target's first to the issue time."""
        return self.chain.step.calendar(self.archive.steps(self.snapshot, None)[0], self.issued)

    def observations(self, steps: int | None = None, names: list[str] | None = None) -> xr.Dataset:
        """Read the record up to the issue time, or only its last `steps`."""
        times = self.calendar[-steps:] if steps else self.calendar
        return self.archive.read(self.snapshot, names or self.variables, times)

    def input_digest(self, until: date) -> str:
        return self.archive.digest(self.snapshot, self.variables, until)


def plan_run(region: Region, chain: Chain, as_of: date | None) -> Run:
    archive = Archive(region, chain)
    migrate(archive)
    snapshot = archive.head()
    if snapshot is None or (steps := archive.steps(snapshot, as_of)).empty:
        when = f" up to {as_of}" if as_of else ""
        raise InputError(
            f"The {chain.name} archive of {region.name} holds no {chain.target}{when}. "
            "Check the date, and what `oceancast status` lists as quarantined."
        )
    return Run(region, chain, snapshot, steps[-1].date(), as_of)


def is_finished(run: Run, product: str) -> bool:
    """Whether this very run has already published its product and judged its alerts."""
    return _receipts(run).read(run.chain.name) == _receipt(run, product)


def mark_finished(run: Run, product: str) -> None:
    _receipts(run).write(run.chain.name, _receipt(run, product))


def _receipts(run: Run) -> Store:
    return state(run.region) / "finished"


def _receipt(run: Run, product: str) -> bytes:
    rules = run.region.model_dump(mode="json", include={"heatwaves", "sites"})
    return fingerprint(product, rules, run.as_of).encode()
