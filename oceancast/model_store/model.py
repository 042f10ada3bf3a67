"""A gap filler and a forecaster that were trained together. The service and `hindcast` share it."""

import logging
from collections.abc import Callable
from dataclasses import dataclass
from time import monotonic
from typing import Self

import pandas as pd
import xarray as xr
from threadpoolctl import threadpool_limits

from oceancast import gapfill
from oceancast.models.design import FULL, Design, Effort
from oceancast.models.fitting import train
from oceancast.models.forecaster import Forecaster

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Model:
    filler: gapfill.Filler
    forecaster: Forecaster

    @classmethod
    def train(
        cls,
        observed: xr.Dataset,
        target: str,
        design: Design,
        effort: Effort = FULL,
        *,
        horizon: int | None = None,
        previous: "Model | None" = None,
        resume: bytes | None = None,
        on_checkpoint: Callable[[bytes], None] | None = None,
        on_trial: Callable[["Model"], None] | None = None,
    ) -> Self:
        """`on_trial` receives the trial round's model, no part of which saw the held-out end."""
        fillers: list[gapfill.Filler] = []
        is_whole = not any(_has_gaps(x) for x in observed.values() if "time" in x.dims)

        def fill(until: pd.Timestamp) -> xr.Dataset:
            if not (is_whole and fillers):  # with nothing to fill, one filler serves both rounds
                log.info("Fitting the gap filler")
                fillers.append(
                    gapfill.fit(observed if is_whole else observed.sel(time=slice(until)))
                )
            return fillers[-1].update(observed)

        # A NumPy that was loaded before oceancast has threads that spin, and starve torch's.
        with threadpool_limits(1, "blas"):
            forecaster = train(
                observed,
                target,
                fill=fill,
                effort=effort,
                horizon=horizon,
                previous=previous.forecaster if previous else None,
                design=design,
                resume=resume,
                on_checkpoint=on_checkpoint,
                on_trial=on_trial and (lambda trial: on_trial(cls(fillers[0], trial))),
                clock=monotonic,
            )
        return cls(fillers[-1], forecaster)

    @property
    def steps_read(self) -> int:
        return self.forecaster.history_steps + self.filler.context


def _has_gaps(field: xr.DataArray) -> bool:
    counts = field.count("time")
    return bool(((counts > 0) & (counts < field.sizes["time"])).any())
