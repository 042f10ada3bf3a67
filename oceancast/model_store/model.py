"""A gap filler and a forecaster that were trained together. The service and `hindcast` share it."""

import logging
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from time import monotonic
from typing import Self

import pandas as pd
import xarray as xr
from threadpoolctl import threadpool_limits

from oceancast import gapfill
from oceancast.cluster import in_parallel
from oceancast.models.data.inputs import Inputs
from oceancast.models.data.tiles import is_tiled
from oceancast.models.fitting import train
from oceancast.models.forecaster import Forecaster
from oceancast.models.recipes import Recipe
from oceancast.models.training.rounds import FULL, Effort
from oceancast.steps import Step, times_of
from oceancast.weather import Weather

log = logging.getLogger(__name__)

FILLER_STEPS = 1461  # of a record with no gaps, whose filler is only for those to come


@dataclass(frozen=True)
class Model:
    filler: gapfill.Filler
    forecaster: Forecaster

    @classmethod
    def train(
        cls,
        inputs: Inputs,
        target: str,
        recipe: Recipe | None = None,
        effort: Effort = FULL,
        *,
        previous: "Model | None" = None,
        resume: bytes | None = None,
        on_checkpoint: Callable[[bytes], None] | None = None,
        on_validation: Callable[["Model"], None] | None = None,
    ) -> Self:
        """Fit the gap filler and train the forecaster.

        `on_validation` receives the validation round's model, which saw no held-out step.
        """
        observed = inputs.observed
        fillers: list[gapfill.Filler] = []
        if is_tiled(observed, Step.of(times_of(observed))):  # the filler needs whole fields
            fillers.append(gapfill.fit(observed[["time"]]))
        elif not any(_has_gaps(x) for x in observed.values() if "time" in x.dims):
            fillers.append(_fit_filler(observed.isel(time=slice(-FILLER_STEPS, None))))
        fills = not fillers

        def fill(until: pd.Timestamp) -> xr.Dataset | None:
            if not fills:
                return None
            fillers.append(_fit_filler(observed.sel(time=slice(until))))
            return fillers[-1].update(observed, screen=False)

        # A NumPy that was loaded before oceancast has threads that spin, and starve torch's.
        with threadpool_limits(1, "blas"):
            forecaster = train(
                inputs,
                target,
                fill=fill,
                effort=effort,
                previous=previous.forecaster if previous else None,
                recipe=recipe,
                resume=resume,
                on_checkpoint=on_checkpoint,
                on_validation=on_validation and (lambda x: on_validation(cls(fillers[0], x))),
                clock=monotonic,
            )
        return cls(fillers[-1], forecaster)

    @property
    def steps_read(self) -> int:
        """How many steps a forecast needs, its start included."""
        return self.forecaster.recipe.history_steps + self.filler.context

    def inputs(
        self,
        record: xr.Dataset,
        outside: xr.DataArray | None = None,
        weather: Weather | None = None,
    ) -> Inputs:
        filled = self.filler.update(record, screen=False).load() if self.filler.maps else None
        return Inputs(record, filled, outside, weather, partial(in_parallel, None))


def _fit_filler(record: xr.Dataset) -> gapfill.Filler:
    log.info("Fitting the gap filler")
    return gapfill.fit(record, screen=False)


def _has_gaps(field: xr.DataArray) -> bool:
    counts = field.count("time")
    return bool(((counts > 0) & (counts < field.sizes["time"])).any())
