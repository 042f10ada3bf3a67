"""Which of a forecast's fields the map shows, and in what colours.

The ramps are sampled from cmocean (Thyng et al. 2016, doi:10.5670/oceanog.2016.66).
"""

import math
from collections.abc import Sequence

import numpy as np
import xarray as xr

from oceancast.products.bulletin.panel import Layer, Scale
from oceancast.products.bulletin.quantity import Quantity

THERMAL = "062a47 25348f 5e3f9a 85518e af5f82 db6e68 f78b46 fbb93e efe951"
BALANCE = "212a62 1357be 4690ba 9ebcc7 f1ecec d9a998 c46648 9f1b26 560e1e"
ALGAE = "caf0c1 a6d799 7dc074 4cab58 139550 0b7a49 17603e 1a462e 152d1b"
DELTA = "1e2d60 1b609f 3c9aac 9ec8c1 fdfae6 d0be4f 749906 116d2a 193621"
AMP = "f1ecec e0bfb5 d59d89 cb7c61 c0593c b03325 951328 6f0e26 490c18"
MATTER = "fdf3d0 f8b77f f08e63 e56754 cf4456 af2b60 8a1d63 62185b 3c1247"

# Fixed, so that a colour means the same from one day to the next.
DEGREES = (-4, -3, -2, -1.5, -1, -0.5, 0.5, 1, 1.5, 2, 3, 4)
RATIOS = (0.33, 0.5, 0.67, 0.8, 1.25, 1.5, 2, 3)
PER_CENT = range(10, 100, 10)
HEATING_WEEKS = (1, 2, 4, 6, 8, 12, 16, 20)  # NOAA's alert levels begin at 4, 8, 12, 16 and 20
MOST_CLASSES = 14

AS_RATIO = {"title": "Compared with normal", "units": "times normal"}
CHANCES = {
    "heatwave_probability": ("Chance of a heatwave", AMP),
    "bleaching_alert_probability": ("Chance of a bleaching alert", MATTER),
    "upper_tercile_probability": ("Chance of above normal", ALGAE),
    "lower_tercile_probability": ("Chance of below normal", MATTER),
}


def layers_of(product: xr.Dataset, quantity: Quantity) -> list[Layer]:
    name, units, log = quantity.chain.published_as, quantity.units, quantity.is_log
    resolution = 0.002 if log else 0.02 if quantity.is_temperature else 0.01

    def level(field: str, title: str, scale: Scale | None = None) -> Layer:
        return Layer(
            name=field, title=title, units=units, resolution=resolution, log=log, scale=scale
        )

    low, high = _range(product[name])
    breaks = _round_ratios(low, high) if log else _round_steps(low, high, 5 * resolution)
    anomaly = level(f"{name}_anomaly", "Difference from normal", _anomalies(product, quantity))
    layers = [
        level(name, quantity.title, _scale(breaks, ALGAE if log else THERMAL)),
        anomaly.model_copy(update=AS_RATIO) if log else anomaly,
        *(
            Layer(name=field, title=title, units="%", resolution=1, scale=_chances(ramp))
            for field, (title, ramp) in CHANCES.items()
        ),
        Layer(
            name="dhw",
            title="Coral heat stress",
            units="°C-weeks",
            resolution=0.1,
            scale=_scale(HEATING_WEEKS, MATTER),
        ),
        level(f"{name}_p10", "Low end"),
        level(f"{name}_p90", "High end"),
        level("heatwave_threshold", "Heatwave threshold"),
        Layer(name="input_filled", title="Filled input", units="", resolution=1),
    ]
    return [layer for layer in layers if layer.name in product]


def _anomalies(product: xr.Dataset, quantity: Quantity) -> Scale:
    if quantity.is_log:
        return _scale(RATIOS, DELTA)
    if quantity.is_temperature:
        return _scale(DEGREES, BALANCE)
    reach = max(map(abs, _range(product[f"{quantity.chain.published_as}_anomaly"])))
    above = _round_steps(0, 2 * reach, 0.01)[:5]
    return _scale([-edge for edge in above[::-1]] + above, BALANCE)


def _chances(ramp: str) -> Scale:
    return _scale(PER_CENT, ramp).model_copy(update={"is_bounded": True})


def _range(field: xr.DataArray) -> tuple[float, float]:
    """Leave out the extremes, which the open-ended classes take."""
    values = field.to_numpy()
    low, high = np.quantile(values[np.isfinite(values)], (0.01, 0.99))
    return float(low), float(high)


def _round_steps(low: float, high: float, finest: float) -> list[float]:
    """Return round numbers above `low`, up to about `high`."""
    rough = max((high - low) / MOST_CLASSES, finest)
    power = 10 ** math.floor(math.log10(rough))
    step = next(power * factor for factor in (1, 2, 5, 10) if power * factor >= rough)
    first = math.floor(low / step) + 1
    return [round(step * n, 6) for n in range(first, max(math.ceil(high / step), first + 2))]


def _round_ratios(low: float, high: float) -> list[float]:
    factors = (1, 2, 5) if high > 100 * low else (1, 1.5, 2, 3, 5, 7)
    steps = [round(factor * 10.0**power, 9) for power in range(-7, 6) for factor in factors]
    first, last = np.searchsorted(steps, (low, high))
    return steps[first : max(last, first + 2)]


def _scale(breaks: Sequence[float], ramp: str) -> Scale:
    stops = np.array([list(bytes.fromhex(stop)) for stop in ramp.split()])
    at = np.linspace(0, len(stops) - 1, len(breaks) + 1)
    channels = [np.interp(at, range(len(stops)), channel) for channel in stops.T]
    colours = np.rint(channels).astype(np.uint8).T
    return Scale(breaks=list(breaks), colours=[f"#{rgb.tobytes().hex()}" for rgb in colours])
