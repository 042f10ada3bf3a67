"""A gap filler and a forecaster that were trained together. The service and `hindcast` share it."""

import logging
from collections.abc import Callable
from dataclasses import dataclass
from time import monotonic
from typing import Self

import xarray as xr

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
        on_trial: Callable[[Forecaster], None] | None = None,
    ) -> Self:
        log.info("Fitting the gap filler")
        filler = gapfill.fit(observed)
        forecaster = train(
            observed,
            target,
            filled=filler.update(observed),
            effort=effort,
            horizon=horizon,
            previous=previous.forecaster if previous else None,
            design=design,
            resume=resume,
            on_checkpoint=on_checkpoint,
            on_trial=on_trial,
            clock=monotonic,
        )
        return cls(filler, forecaster)

    @property
    def steps_read(self) -> int:
        return self.forecaster.history_steps + self.filler.context
