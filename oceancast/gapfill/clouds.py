"""Cross-validation under clouds: other images' gaps, laid over some of the clearest images.

Points hidden singly are too easy to guess from their neighbours, and lead to too many modes.
"""

from dataclasses import dataclass

import numpy as np

from oceancast.arrays import Flags, Floats, Indices

VALIDATION_VALUES = 2_000_000
FEWEST, MOST = 8, 200  # validation images
CLOUDY = 0.02


@dataclass(frozen=True)
class Clouds:
    covered: Indices  # the images that are partly hidden
    donors: Indices  # and those whose gaps hide them; -1 hides all, if no image has gaps

    @classmethod
    def choose(cls, sample: Floats, cells: int, random: np.random.Generator) -> "Clouds":
        """Choose from a sample over (time, sea cell) of images that have `cells` in all."""
        gaps = np.isnan(sample).mean(axis=1)
        clear = np.flatnonzero((gaps <= np.quantile(gaps, 0.6)) & (gaps < 1))
        clear = clear if len(clear) else np.flatnonzero(gaps < 1)
        count = min(
            np.clip(VALIDATION_VALUES // cells, FEWEST, MOST),
            len(gaps) // 3 + 1,
            len(gaps) - 1,
            len(clear),
        )
        covered = np.sort(random.choice(clear, count, replace=False))
        cloudy = gaps > CLOUDY if (gaps > CLOUDY).any() else gaps > 0
        cloudy[covered] = False
        if not cloudy.any():
            return cls(covered, np.full(count, -1))
        # Evenly from the least cloudy to the most, so that a few stand for all.
        ranked = np.flatnonzero(cloudy)[gaps[cloudy].argsort()]
        picks = ((np.arange(count) + 0.5) / max(count, 1) * len(ranked)).astype(int)
        return cls(covered, random.permutation(ranked[picks]))

    def cover(self, donated: Floats) -> Flags:
        """Return what is hidden in each covered image, given the donors' images."""
        mask: Flags = np.isnan(donated)
        mask[self.donors < 0] = True
        return mask

    def hide(self, sample: Floats) -> Floats:
        hidden = sample.copy()
        hidden[self.covered] = np.where(
            self.cover(sample[self.donors]), np.nan, hidden[self.covered]
        )
        return hidden
