"""The trained forecaster that both chains use.

A record holds the target and any predictors. Its `filled` twin supplies inputs where it has gaps,
and is never learned from or scored against.
"""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Self

import numpy as np
import pandas as pd
import xarray as xr

from oceancast.arrays import Floats, Indices
from oceancast.errors import InputError
from oceancast.models import saving
from oceancast.models.calibration import skill, spread
from oceancast.models.calibration.calibration import Calibration
from oceancast.models.calibration.ensemble import draw_errors
from oceancast.models.calibration.outside import LiveRecord
from oceancast.models.calibration.scorecard import Scorecard
from oceancast.models.calibration.terciles import LEVELS, Terciles
from oceancast.models.data.anomalies import Anomalies, Climatology, calendar_of, is_logged
from oceancast.models.design import ISSUED, Design, in_blocks
from oceancast.models.fitted import Fitted
from oceancast.steps import Step, times_of
from oceancast.variables import VARIABLES

log = logging.getLogger(__name__)

VALUES_AT_ONCE = 4_000_000
BLOCKS_A_REPORT = 3
OVERSHOOT = 0.05  # of the physical range

Dates = Sequence[pd.Timestamp] | pd.DatetimeIndex


@dataclass(frozen=True, eq=False)
class Forecaster:
    climatology: Climatology
    fitted: Fitted
    calibration: Calibration
    live: LiveRecord
    terciles: Terciles | None
    calibrated_until: pd.Timestamp  # the last step that anything in it has seen
    first_training_steps: int
    notes: tuple[str, ...]

    @property
    def variables(self) -> tuple[str, ...]:
        return self.climatology.variables

    @property
    def target(self) -> str:
        return self.variables[0]

    @property
    def step(self) -> Step:
        return self.climatology.design.step

    @property
    def horizon(self) -> int:
        return len(self.calibration.weights)

    @property
    def trained_until(self) -> pd.Timestamp:
        return self.climatology.last

    @property
    def history_steps(self) -> int:
        """A forecast reads this many steps, the latest included."""
        return max(self.climatology.design.history_steps, self.step.per_year + 1)

    @property
    def sea(self) -> xr.DataArray:
        return self.climatology.layout.sea

    @property
    def weights(self) -> xr.DataArray:
        """Each model's share of the forecast, by lead."""
        names, weights = self._names, self.calibration.weights.T
        if self.live.shares.any():
            names = [*names, "provider"]
            weights = np.vstack([weights * (1 - self.live.shares), self.live.shares])
        return xr.DataArray(weights, {"model": names, "lead": self._leads}, ("model", "lead"))

    @cached_property
    def skill(self) -> xr.Dataset:
        """Scores on held-out dates, by model and lead, in log10 for a concentration."""
        held_out = self.calibration
        sums = held_out.skill_by_block, held_out.skill_by_cell
        scores = skill.summarise(self._names, *sums, self.climatology, held_out.cells)
        return scores.assign(self.live.scores(float(self.climatology.scales[0])))

    def scorecard(self, leads: Sequence[int]) -> Scorecard:
        """An empty one, for `hindcast` to fill in."""
        return Scorecard(self.climatology, self.calibration, self._names, leads)

    def forecast(
        self,
        observed: xr.Dataset,
        *,
        filled: xr.Dataset | None = None,
        provider: xr.DataArray | None = None,
    ) -> xr.Dataset:
        """Forecast from the record's last step. `provider` is another model's forecast from it."""
        data, starts = self._read(observed, filled)
        cells = np.arange(data.layout.size)
        anomaly, sizes = self._predict(data, starts, cells, provider)
        centre = data.normal(starts, self._leads, cells) + data.scale * anomaly
        fields = self._quantiles(centre, sizes, self._leads) | {"anomaly": data.scale * anomaly}
        coords = self._time_coords(data.times[-1])
        forecast = xr.Dataset(
            {name: data.layout.label(values[0], "time") for name, values in fields.items()}, coords
        )
        beaten = skill.beats(
            self.calibration.skill_by_block, ["blend", *self._names], "climatology"
        )
        forecast["no_better_than_climatology"] = "time", ~beaten
        if self.terciles:
            months = times_of(forecast).month.to_numpy()
            quantiles = self.calibration.quantiles(LEVELS)
            lower, upper = self.terciles.chances(months, anomaly[0], sizes[0], quantiles)
            forecast["lower_tercile_probability"] = data.layout.label(lower, "time")
            forecast["upper_tercile_probability"] = data.layout.label(upper, "time")
            rare = self.terciles.rarely_observed[months - 1]
            forecast["rarely_observed"] = data.layout.label(rare, "time", land=False)
        return forecast

    def ensemble(
        self,
        observed: xr.Dataset,
        *,
        filled: xr.Dataset | None = None,
        provider: xr.DataArray | None = None,
        members: int = 100,
        where: xr.DataArray | None = None,
    ) -> xr.DataArray:
        """Return trajectories from the last step, over (member, time, place...).

        With a mask `where`, its sea cells come on one last axis, `cell`, in C order.
        """
        return next(self._ensembles(*self._read(observed, filled), members, where, provider))

    def ensembles(
        self,
        observed: xr.Dataset,
        starts: Dates,
        *,
        filled: xr.Dataset | None = None,
        members: int = 100,
        where: xr.DataArray | None = None,
    ) -> Iterator[xr.DataArray]:
        """Yield, for each start, the `ensemble` of the record cut off there."""
        return self._ensembles(*self._read(observed, filled, starts), members, where)

    def hindcast(
        self,
        observed: xr.Dataset,
        *,
        filled: xr.Dataset | None = None,
        leads: Sequence[int] | None = None,
        starts: Dates | None = None,
        model: str = "blend",
        scorecard: Scorecard | None = None,
    ) -> xr.Dataset:
        """Forecast from past steps: by default, from each since the last that was trained on."""
        chosen = self._leads if leads is None else np.array(leads)
        if not np.isin(chosen, self._leads).all():
            raise InputError(f"The model forecasts leads 1 to {self.horizon}, not {leads}.")
        if starts is None:
            starts = self.step.calendar(self.trained_until, times_of(observed).max())
        data, positions = self._read(observed, filled, starts)
        cells = np.arange(data.layout.size)
        shape = (len(positions), len(chosen), *self.sea.shape)
        fields = {name: np.empty(shape, np.float32) for name in ("value", "p10", "p90")}
        for number, rows in enumerate(self._blocks(np.arange(len(positions)), cells), 1):
            predicted = self._predict(
                data, positions[rows], cells, model=model, scorecard=scorecard
            )
            anomaly, sizes = (values[:, chosen - 1] for values in predicted)
            centre = data.normal(positions[rows], chosen, cells) + data.scale * anomaly
            for name, values in self._quantiles(centre, sizes, chosen).items():
                fields[name][rows] = data.layout.scatter(values)
            if number % BLOCKS_A_REPORT == 0:
                log.info("Forecast from %d of %d starts", rows[-1] + 1, len(positions))
        return xr.Dataset(
            {name: ((ISSUED, "lead", *self.sea.dims), values) for name, values in fields.items()},
            {ISSUED: data.times[positions], "lead": chosen, **self.sea.coords},
        )

    def recalibrated(
        self,
        observed: xr.Dataset,
        *,
        filled: xr.Dataset | None = None,
        provider: xr.DataArray | None = None,
        revision_error: float | None = None,
    ) -> Self:
        """Refit the blend and intervals with the dates verified since. No member changes.

        `provider` holds another model's past forecasts, over (forecast_reference_time, lead,
        place...). `revision_error` is the RMS change of the target after it is first received.
        """
        live, last = self.live, times_of(observed).max()
        if revision_error is not None:
            live = replace(live, revision=np.array(float(revision_error)))
        if last <= self.calibrated_until:
            return replace(self, live=live)
        earliest = self.step.shift(self.calibrated_until, 1 - self.horizon)
        earliest = max(earliest, self.trained_until, times_of(observed).min())
        data, starts = self._read(observed, filled, self.step.calendar(earliest, last))
        new = self.step.between(data.times[0], self.calibrated_until) + 1
        if provider is not None:
            ours = partial(self.fitted.blend, self.calibration.weights)
            live = live.extended(ours, provider, data, starts, self.calibration.cells, new)
        calibration = self.calibration.extended(self.fitted.predict, data, int(starts[0]), new)
        return replace(self, calibration=calibration, live=live, calibrated_until=last)

    def to_checkpoint(self) -> bytes:
        return saving.save(vars(self))

    @classmethod
    def from_checkpoint(cls, data: bytes, design: Design | None = None) -> Self:
        return cls(**saving.load(data, design))

    @property
    def _names(self) -> list[str]:
        return [member.name for member in self.fitted.members]

    @property
    def _leads(self) -> Indices:
        return np.arange(1, self.horizon + 1)

    def _blocks(self, starts: Indices, cells: Indices) -> list[Indices]:
        return in_blocks(starts, VALUES_AT_ONCE // (self.horizon * max(1, len(cells))))

    def _read(
        self, observed: xr.Dataset, filled: xr.Dataset | None, starts: Dates | None = None
    ) -> tuple[Anomalies, Indices]:
        """Convert as much of the record as the starts need, and find them in it."""
        if self.target not in observed:
            raise InputError(f"The model forecasts {self.target}, which the input lacks.")
        calendar = calendar_of(observed, self.step)
        dates = calendar[-1:] if starts is None else pd.DatetimeIndex(list(starts))
        if dates.empty or not dates.isin(calendar).all():
            raise InputError(
                f"A forecast must start on a {self.step} of the record, which runs from "
                f"{calendar[0]:%Y-%m-%d} to {calendar[-1]:%Y-%m-%d}."
            )
        first = self.step.shift(dates.min(), 1 - self.history_steps)
        times = calendar[(first <= calendar) & (calendar <= dates.max())]
        return self.climatology.anomalies(observed, filled, times), times.get_indexer(dates)

    def _predict(
        self,
        data: Anomalies,
        starts: Indices,
        cells: Indices,
        provider: xr.DataArray | None = None,
        model: str = "blend",
        scorecard: Scorecard | None = None,
    ) -> tuple[Floats, Floats]:
        """Return the anomaly and the size of its error, each over (start, lead, cell)."""
        weights, sizes = self.calibration.weights, self.calibration.sizes(data, starts, cells)
        if model != "blend":
            if model not in self._names:
                raise InputError(f"No model {model!r}. Choose from: {', '.join(self._names)}.")
            weights = np.tile(np.equal(self._names, model), (self.horizon, 1))
            sizes *= self.calibration.widening[self._names.index(model), :, None]
        blend = partial(self._blend_and_score, scorecard) if scorecard else self.fitted.blend
        anomaly = blend(weights, data, starts, cells)
        if provider is not None:
            anomaly, sizes = self.live.mix(anomaly, sizes, provider, data, cells)
        return anomaly, self.live.widen(sizes, data.scale)

    def _blend_and_score(
        self, card: Scorecard, weights: Floats, data: Anomalies, starts: Indices, cells: Indices
    ) -> Floats:
        """Every member is run at the scored cells, and only those with weight at the rest."""
        members = self.fitted.predict(data, starts, card.cells)
        card.add(data, starts, members)
        anomaly = np.empty((len(starts), self.horizon, len(cells)), np.float32)
        anomaly[..., card.cells] = np.einsum("lm,mslc->slc", weights.astype(np.float32), members)
        if len(rest := np.setdiff1d(cells, card.cells)):
            anomaly[..., rest] = self.fitted.blend(weights, data, starts, rest)
        return anomaly

    def _in_units(self, values: Floats, overshoot: float = np.inf) -> Floats:
        """Undo the logarithm, and bring back what passes a physical limit by up to `overshoot`.

        An anomaly added to a normal can lie a little below seawater's freezing. A forecast far
        outside is a fault, which is left for the output check to see.
        """
        values = 10**values if is_logged(self.target) else values
        if self.target not in VARIABLES:
            return values
        low, high = VARIABLES[self.target].limits
        inside = values.clip(low, high)
        return np.where(abs(values - inside) <= overshoot * (high - low), inside, values)

    def _quantiles(self, centre: Floats, sizes: Floats, leads: Indices) -> dict[str, Floats]:
        low, high = self.climatology.scales[0] * self.calibration.interval[:, leads - 1, None]
        return {
            "value": self._in_units(centre, OVERSHOOT),
            "p10": self._in_units(centre + low * sizes),
            "p90": self._in_units(centre + high * sizes),
        }

    def _time_coords(self, issued: pd.Timestamp) -> xr.Coordinates:
        times = self.step.calendar(issued, self.step.shift(issued, self.horizon))
        return xr.Coordinates({"time": times[1:], "lead": ("time", self._leads), ISSUED: times[0]})

    def _ensembles(
        self,
        data: Anomalies,
        starts: Indices,
        members: int,
        where: xr.DataArray | None,
        provider: xr.DataArray | None = None,
    ) -> Iterator[xr.DataArray]:
        layout, held_out = data.layout, self.calibration
        cells = np.arange(layout.size) if where is None else np.flatnonzero(layout.gather(where))
        quantiles = data.scale * held_out.quantiles(spread.even_levels(members))
        errors = draw_errors(quantiles, held_out.lead_correlation, held_out.patterns, cells)
        for block in self._blocks(starts, cells):
            anomalies, sizes = self._predict(data, block, cells, provider)
            centres = data.normal(block, self._leads, cells) + data.scale * anomalies
            for start, centre, size in zip(block, centres, sizes, strict=True):
                paths = self._in_units(errors * size + centre)
                yield (
                    layout.label(paths, "member", "time")
                    if where is None
                    else xr.DataArray(paths, dims=("member", "time", "cell"))
                ).assign_coords(self._time_coords(data.times[start]))
