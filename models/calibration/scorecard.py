"""The skill of a blend and of each of its members, tallied by block of dates and by cell."""

from dataclasses import dataclass, replace

import numpy as np
import xarray as xr

from oceancast.arrays import Flags, Floats, Indices
from oceancast.models.data.anomalies import Climatology
from oceancast.models.data.layout import Layout
from oceancast.verification.scores import Interval, paired_difference
from oceancast.verification.tally import Tally

REFERENCES = ("climatology", "damped", "linear")


@dataclass(frozen=True, eq=False)
class Scorecard:
    models: tuple[str, ...]  # the blend is first
    leads: Indices
    cells: Indices
    by_block: Floats  # (block, sum, model, lead), where the sums are a `Tally`'s
    by_cell: Floats  # (sum, model, lead, cell), for the first few models

    @classmethod
    def empty(
        cls, members: tuple[str, ...], leads: Indices, cells: Indices, *, map_members: bool = False
    ) -> "Scorecard":
        models, sums = ("blend", *members), len(Tally._fields)
        by_block = np.zeros((0, sums, len(models), len(leads)))
        shape = sums, len(models) if map_members else 1, len(leads), len(cells)
        return cls(models, leads, cells, by_block, np.zeros(shape, np.float32))

    def plus(self, block: int, tallies: list[Tally]) -> "Scorecard":
        """Add each model's tally over (lead, cell) to a block."""
        sums = np.array(tallies).swapaxes(0, 1)
        by_block = with_blocks(self.by_block, block + 1)
        by_block[block] += sums.sum(axis=-1, dtype=np.float64)
        by_cell = self.by_cell + sums[:, : self.by_cell.shape[1]]
        return replace(self, by_block=by_block, by_cell=by_cell)

    def scores(self, scale: float) -> xr.Dataset:
        """Return the scores by model and lead, and each RMSE's difference from the references'."""
        axes, total = ("model", "lead"), Tally(*self.by_block.sum(axis=0))
        references = [name for name in REFERENCES if name in self.models]
        skill = xr.Dataset(
            {name: (axes, value) for name, value in total.scores(scale).items()},
            {
                "model": list(self.models),
                "lead": self.leads,
                "reference": np.array(references, str),
            },
        )
        skill["count"] = "lead", np.asarray(total.values, np.int64)[0]
        intervals = np.reshape(
            [self._rmse_difference(name) for name in references],
            (len(references), 3, len(self.models), len(self.leads)),
        )
        for suffix, value in zip(("", "_low", "_high"), intervals.swapaxes(0, 1), strict=True):
            skill[f"rmse_difference{suffix}"] = ("reference", *axes), scale * value
        return skill.drop_vars("climatology_rmse")

    def score_map(self, score: str, climatology: Climatology) -> xr.DataArray:
        """Return a score over (model, lead, place...). A cell shows the nearest that is scored."""
        layout, values = climatology.layout, Tally(*self.by_cell).scores(climatology.scale)[score]
        maps = layout.label(values[..., _nearest(layout, self.cells)], "model", "lead")
        return maps.assign_coords(model=list(self.models[: len(values)]), lead=self.leads)

    def beats(self, reference: str) -> Flags:
        """Tell by lead whether the blend's RMSE is lower, beyond the bootstrap interval."""
        if reference not in self.models:
            return np.zeros(len(self.leads), bool)
        return np.asarray(self._rmse_difference(reference).high[0] < 0)

    def _rmse_difference(self, reference: str) -> Interval:
        tally = Tally(*self.by_block[self.by_block.any(axis=(1, 2, 3))].swapaxes(0, 1))
        # Blocks hold unequal counts. Dividing by the mean count keeps each one's true weight.
        with np.errstate(invalid="ignore"):
            losses = tally.squared_error / np.mean(tally.values, axis=0)
        theirs = losses[:, [self.models.index(reference)]]
        return paired_difference(losses, theirs, block=1, axis=(), root=True, resamples=400)


def with_blocks(sums: Floats, count: int) -> Floats:
    """Copy sums over (block, ...), adding empty blocks until there are `count`."""
    return np.concatenate([sums, np.zeros((max(0, count - len(sums)), *sums.shape[1:]))])


def _nearest(layout: Layout, cells: Indices) -> Indices:
    if len(cells) == layout.size:
        return cells
    from scipy.spatial import KDTree

    places = np.argwhere(layout.sea.to_numpy())
    return np.asarray(KDTree(places[cells]).query(places)[1])
