"""Detection block by block, with each block's results as tables, so a grid may be of any size."""

from collections.abc import Iterator
from datetime import date
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from oceancast.arrays import Doubles
from oceancast.heatwaves.annual import annual_metrics, linear_trends
from oceancast.heatwaves.blocks import DailyRecord, map_blocks
from oceancast.heatwaves.calendar import DAYS, Years, shortfall
from oceancast.heatwaves.definition import Definition
from oceancast.heatwaves.metrics import COUNTS, INTENSITIES, RATES
from oceancast.heatwaves.scanning import Block, Scanner
from oceancast.steps import DAYS_A_YEAR
from oceancast.variables import CATEGORIES

THIN = 0.8  # of the baseline's days. A place observed less often is pointed out.


class Detector:
    def __init__(
        self, temperature: xr.DataArray, definition: Definition, *, find_events: bool = True
    ) -> None:
        self.record, self.definition = DailyRecord.of(temperature), definition
        self.scanner = Scanner.plan(self.record, definition, find_events=find_events)
        self.baselines = list(self.scanner.pools)
        self.places = self._thin = self._unjudged = 0

    @property
    def years(self) -> Years:
        """The first and last year that any threshold draws on."""
        return self.baselines[0][0], self.baselines[-1][1]

    def blocks(self) -> Iterator[Block]:
        full = 365 * (self.baselines[0][1] - self.baselines[0][0] + 1)
        for block in map_blocks(self.scanner, self.record, 4 * DAYS * len(self.baselines)):
            fewest = block.baseline_days.min(axis=0)
            sea, judged = fewest >= 0, np.isfinite(block.curves[1]).all(axis=(0, 1))
            self.places += int(sea.sum())
            self._unjudged += int((sea & ~judged).sum())
            self._thin += int((judged & (fewest < THIN * full)).sum())
            yield block

    def notes(self) -> list[str]:
        """Say where the baseline fell short, in the blocks seen so far."""
        span, (first, last) = "{}-{}".format(*self.years), self.baselines[0]
        if self.definition.baseline:
            notes = [shortfall(self.definition.baseline, self.years)]
        else:
            notes = [
                f"Years up to {last} have too few years before them, so they are judged against "
                f"{first}-{last}."
                if last - first + 1 == self.definition.moving_baseline
                else f"The record has only the whole years {span}, so the baseline does not move."
            ]
        if self._thin:
            notes.append(
                f"{self._thin} of {self.places} places were observed on under {THIN:.0%} of the "
                f"days in {span}, so their thresholds are less sure."
            )
        if self._unjudged:
            notes.append(
                f"{self._unjudged} of {self.places} places have too few data in {span} for a "
                "threshold, in some seasons or all. No event is found there then."
            )
        return [note for note in notes if note]

    def events(self, block: Block) -> pd.DataFrame:
        """Return a row for each event, with the columns of Oliver's marineHeatWaves."""
        counts = dict(zip(COUNTS, block.counts.T, strict=True))
        measures = dict(zip(INTENSITIES + RATES, block.measures.T, strict=True))
        cells, days = block.cells[counts.pop("cell")], self.record.days.to_numpy()
        highest = np.zeros(len(cells), np.int8)
        for code, name in enumerate(CATEGORIES):
            highest[counts[f"duration_{name.lower()}"] > 0] = code
        negated = [name for name in INTENSITIES if self.definition.cold and "_var" not in name]
        columns: dict[str, Any] = {
            "event_no": counts.pop("event_no"),
            **{f"date_{at}": days[counts[f"index_{at}"]] for at in ("start", "end", "peak")},
            **counts,
            **{
                name: -measures[name] if name in negated else measures[name] for name in INTENSITIES
            },
            "category": pd.Categorical.from_codes(highest, pd.Index(CATEGORIES), ordered=True),
            **{name: measures[name] for name in RATES},
            **self.record.name_places(cells),
        }
        return pd.DataFrame(columns, copy=False)

    def annual(self, block: Block) -> pd.DataFrame:
        """Return a row for each place and year."""
        years = np.arange(len(block.judged_days)) + self.record.days[0].year
        columns = {"judged_days": block.judged_days.T, **self._annual_metrics(block)}
        return self._by_place(block, "year", years, columns)

    def trends(self, block: Block) -> pd.DataFrame:
        """Return a row for each place and annual metric."""
        metrics = self._annual_metrics(block)
        columns = linear_trends(metrics, block.judged_days, self.record.days[0].year)
        return self._by_place(block, "metric", np.array(list(metrics)), columns)

    def climatology(self, blocks: list[Block]) -> xr.Dataset:
        """Return `seas`, `thresh` and `baseline_days`, by `year` too if the baseline moves."""
        space, sign = self.record.space, self.definition.sign
        order = np.concatenate([block.cells for block in blocks]).argsort()

        def joined(name: str, *dims: str) -> xr.Variable[Any, Any, Any]:
            values = np.concatenate([getattr(block, name) for block in blocks], -1).take(order, -1)
            shape = (*values.shape[:-1], *space.shape)
            return xr.Variable((*dims, *space.dims), values.reshape(shape))

        curves = joined("curves", "curve", "year", "doy") * sign
        fields = xr.Dataset(
            {
                "seas": curves[0],
                "thresh": curves[1],
                "baseline_days": np.maximum(joined("baseline_days", "year"), 0),
            },
            {"doy": np.arange(1, DAYS + 1), **space.coords},
            {"baseline_start": self.years[0], "baseline_end": self.years[1]},
        )
        if self.definition.detrend:
            origin = self.record.days[0] - pd.Timedelta(days=self.scanner.timeline.elapsed[0])
            fields["trend_per_decade"] = joined("slopes") * (sign * 10 * DAYS_A_YEAR)
            fields.attrs["trend_origin"] = origin.round("s").isoformat()
        if self.definition.baseline:
            return fields.isel(year=0)
        by_year = self.definition.baselines(self.record.days)
        first, last = zip(*by_year.values(), strict=True)
        return fields.isel(year=list(map(self.baselines.index, by_year.values()))).assign_coords(
            year=list(by_year), first_year=("year", list(first)), last_year=("year", list(last))
        )

    def _annual_metrics(self, block: Block) -> dict[str, Doubles]:
        cells, first_year = block.counts[:, 0], self.record.days[0].year
        return annual_metrics(self.events(block), cells, block.judged_days, first_year)

    def _by_place(
        self, block: Block, key: str, labels: np.ndarray, columns: dict[str, Any]
    ) -> pd.DataFrame:
        """Lay columns over (cell, label) out as rows, without land."""
        sea = block.baseline_days[0] >= 0
        return pd.DataFrame(
            {
                key: np.tile(labels, sea.sum()),
                **{name: values[sea].ravel() for name, values in columns.items()},
                **self.record.name_places(block.cells[sea].repeat(len(labels))),
            }
        )


def largest_event(events: pd.DataFrame, day: date | None = None) -> pd.DataFrame:
    """Keep the row of largest cumulative intensity, among the events that hold `day` if given."""
    if day:
        stamp = pd.Timestamp(day)
        events = events[(events["date_start"] <= stamp) & (stamp <= events["date_end"])]
    return events.iloc[events["intensity_cumulative"].abs().to_numpy().argsort()[-1:]]
