"""How a chain's numbers and times are written. Day or month is decided here, once."""

import math
from dataclasses import dataclass
from datetime import date
from functools import cached_property, lru_cache

import numpy as np

from oceancast.arrays import Doubles
from oceancast.steps import Step
from oceancast.variables import VARIABLES, Chain

MINUS = "\N{MINUS SIGN}"
NOTHING = "\N{EN DASH}"
TITLES = {"thetao": "Sea temperature", "sst": "Monthly sea temperature", "chlor_a": "Chlorophyll"}
UNITS = {"mg m-3": "mg/m³", "mol m-3": "mol/m³"}


@dataclass(frozen=True)
class Quantity:
    chain: Chain

    @cached_property
    def is_daily(self) -> bool:
        return self.chain.step is Step.DAY

    @cached_property
    def is_log(self) -> bool:
        return VARIABLES[self.chain.target].log

    @cached_property
    def is_temperature(self) -> bool:
        return self.units == "°C"

    @cached_property
    def units(self) -> str:
        symbol = VARIABLES[self.chain.target].symbol
        return UNITS.get(symbol, symbol)

    @cached_property
    def title(self) -> str:
        return TITLES.get(self.chain.target) or VARIABLES[self.chain.target].long_name.capitalize()

    @property
    def error_units(self) -> str:
        return "log10" if self.is_log else self.units

    def number(self, value: float | None) -> str:
        if value is None:
            return NOTHING
        decimals = 1
        if not self.is_temperature:  # two significant figures
            decimals = max(1 - math.floor(math.log10(abs(float(f"{value:.2g}")) or 1)), 0)
        return f"{value:z.{decimals}f}".replace("-", MINUS)

    def amount(self, value: float | None) -> str:
        return f"{self.number(value)}\N{NO-BREAK SPACE}{self.units}"

    def error(self, size: float) -> str:
        """Put an error's size, which is in log10 for a concentration, into words."""
        if self.is_log:
            return f"a factor of {10**size:.1f}"
        return self.amount(max(size, 0.1) if self.is_temperature else size)

    def shift(self, change: float) -> str:
        text = f"{10**change - 1:+z.0%}" if self.is_log else f"{change:+z.2f} {self.units}"
        return text.replace("-", MINUS)

    def when(self, day: date) -> str:
        return _day(day) if self.is_daily else f"{day:%B %Y}"

    def dated(self, day: date) -> str:
        return f"{self.when(day)} {day.year}" if self.is_daily else self.when(day)

    def span(self, steps: int) -> str:
        return f"{steps} {self.chain.step}{'' if steps == 1 else 's'}"

    def ahead(self, issued: date) -> tuple[date, ...]:
        """Return the date of each lead."""
        return _leads(self.chain, issued)


@lru_cache(maxsize=1024)
def _day(day: date) -> str:
    return f"{day.day}\N{NO-BREAK SPACE}{day:%b}"


@lru_cache(maxsize=64)
def _leads(chain: Chain, issued: date) -> tuple[date, ...]:
    return tuple(chain.step.calendar(issued, chain.step.shift(issued, chain.horizon)).date[1:])


def within_tenths(degrees: Doubles, resolution: float) -> Doubles:
    """Count steps of `resolution`, such that rounding again gives the tenth that an alert states.

    Plain rounding would take 18.449 to 18.45, and then to 18.5.
    """
    steps = round(0.1 / resolution)
    tenth, reach = steps * np.rint(10 * degrees), (steps - 1) // 2
    counts: Doubles = np.minimum(
        np.maximum(np.rint(degrees / resolution), tenth - reach), tenth + reach
    )
    return counts
