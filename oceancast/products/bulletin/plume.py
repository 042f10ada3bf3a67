"""Lay a site's past and forecast out as SVG shapes. Twenty-five of them take a millisecond."""

import math
from dataclasses import dataclass
from datetime import date

from oceancast.products.bulletin.panel import Series, SitePlume

WIDTH, HEIGHT = 360, 180
LEFT, RIGHT, TOP, BOTTOM = 38, 352, 8, 158


@dataclass(frozen=True)
class Drawing:
    lines: dict[str, str]  # path data, by series
    band: str
    issue_x: float
    value_ticks: list[tuple[float, str]]
    time_ticks: list[tuple[float, str, str]]  # with the text's anchor


def draw_plume(site: SitePlume, times: list[date], issued: date, date_format: str) -> Drawing:
    series = {"observed": site.observed, "forecast": site.forecast, "threshold": site.threshold}
    values = [v for one in (*series.values(), site.low, site.high) for v in one if v is not None]
    ticks = _ticks(min(values), max(values))

    def x(step: int) -> float:
        return round(LEFT + (RIGHT - LEFT) * step / (len(times) - 1), 1)

    def y(value: float) -> float:
        return round(BOTTOM - (BOTTOM - TOP) * (value - ticks[0]) / (ticks[-1] - ticks[0]), 1)

    def points(one: Series) -> list[str]:
        return [f"{x(step)},{y(value)}" for step, value in enumerate(one) if value is not None]

    def line(one: Series) -> str:
        """Break at each gap. `h0` gives a lone value a dot."""
        return "".join(
            f"L{x(step)},{y(value)}" if before is not None else f"M{x(step)},{y(value)}h0"
            for step, (before, value) in enumerate(zip([None, *one], one, strict=False))
            if value is not None
        )

    now = times.index(issued)
    marks = {0: "start", now: "middle", len(times) - 1: "end"}
    return Drawing(
        lines={name: line(one) for name, one in series.items()},
        band=" ".join(points(site.low) + points(site.high)[::-1]),
        issue_x=x(now),
        value_ticks=[(y(tick), f"{tick:g}") for tick in ticks],
        time_ticks=[(x(at), f"{times[at]:{date_format}}", side) for at, side in marks.items()],
    )


def _ticks(low: float, high: float) -> list[float]:
    """Round numbers that enclose the range."""
    rough = max(high - low, 1e-6) / 4
    power = 10 ** math.floor(math.log10(rough))
    spacing = next(power * factor for factor in (1, 2, 5, 10) if power * factor >= rough)
    return [spacing * n for n in range(math.floor(low / spacing), math.floor(high / spacing) + 2)]
