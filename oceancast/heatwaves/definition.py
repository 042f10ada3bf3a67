"""The choices that define an event, beyond Hobday et al.'s fixed rules."""

from dataclasses import dataclass

import pandas as pd

from oceancast.errors import ConfigError
from oceancast.heatwaves.calendar import MIN_YEARS, Years, covered_years, moving_baseline

PERCENTILE = 90.0


@dataclass(frozen=True)
class Definition:
    baseline: Years | None = None
    moving_baseline: int | None = None  # judge each year against so many years before it
    detrend: bool = False  # let the mean and threshold follow each place's linear trend
    percentile: float = PERCENTILE
    cold: bool = False
    bridge_days: int = 0

    def __post_init__(self) -> None:
        if (self.baseline is None) == (self.moving_baseline is None):
            raise ConfigError(
                "Give either a baseline, such as 1983-2012, or a moving baseline, such as 30 years."
            )
        if self.moving_baseline is not None and self.moving_baseline < MIN_YEARS:
            raise ConfigError(f"A moving baseline needs {MIN_YEARS} years, and 30 are usual.")
        if self.moving_baseline and self.detrend:
            raise ConfigError("A moving baseline already follows the trend. Do not detrend it too.")
        if not 0.5 < self.quantile < 1 or self.percentile < 1:
            raise ConfigError("The percentile must lie above 50 and below 100, such as 90.")

    @property
    def sign(self) -> float:
        """Cold spells are the heatwaves of the negated series."""
        return -1.0 if self.cold else 1.0

    @property
    def quantile(self) -> float:
        """The threshold's level in the signed series. For cold spells, 10 and 90 mean the same."""
        return (max(self.percentile, 100 - self.percentile) if self.cold else self.percentile) / 100

    def baselines(self, days: pd.DatetimeIndex) -> dict[int, Years]:
        """Return the years that each calendar year of a record is judged against."""
        start, end = days[0], days[-1]
        years = range(start.year, end.year + 1)
        if self.baseline:
            return dict.fromkeys(years, covered_years(self.baseline, start, end))
        length = self.moving_baseline or 0
        return {year: moving_baseline(year, length, start, end) for year in years}
