"""A site's small chart in the list: its recent past, the forecast, and the line that matters."""

import math

from markupsafe import Markup

from oceancast.products.bulletin.charts import TEMPERATURE_LIMITS
from oceancast.products.bulletin.panel import Series, SitePanel
from oceancast.products.bulletin.quantity import Quantity

WIDTH, HEIGHT, PAD = 224, 88, 4  # twice its size on the page, so whole numbers are fine enough
LEAST_SPAN = 2.0  # in degC, so that a steady sea looks steady


def sparkline(site: SitePanel, quantity: Quantity) -> Markup:
    steps, water = 14 if quantity.is_daily else 7, site.water
    observed, past = water.observed[-steps - 1 :], len(water.observed)
    expected, low, high = water.expected[:steps], water.low[:steps], water.high[:steps]
    values = [value for value in (*observed, *expected, *low, *high) if value is not None]
    if not values:
        return Markup()
    least, most, start = min(values), max(values), steps + 1 - len(observed)
    mark, kind = site.threshold[past - len(observed) : past + steps], "threshold"
    limits = [r.limit for r in site.risks if r.rule in TEMPERATURE_LIMITS and r.limit is not None]
    near = [limit for limit in limits if least - LEAST_SPAN < limit < most + LEAST_SPAN]
    if near:
        limit = min(near, key=lambda limit: abs(limit - (least + most) / 2))
        mark, kind = [limit] * (len(observed) + steps), "limit"
    values = [least, most, *(value for value in mark if value is not None)]
    warp = math.log10 if quantity.is_log else float
    bottom, top = warp(min(values)), warp(max(values))
    span = max(top - bottom, LEAST_SPAN if quantity.is_temperature else 1e-9)
    middle, zoom, stride = (bottom + top) / 2, (HEIGHT - 2 * PAD) / span, WIDTH // (2 * steps)

    def points(series: Series, first: int, every: int = 1) -> list[str]:
        return [
            "" if v is None else f"{n * stride},{round(HEIGHT / 2 - zoom * (warp(v) - middle))}"
            for n, v in zip(range(first, 2 * steps + 1, every), series[::every], strict=False)
        ]

    joined = observed[-1:]
    band = points(joined + low, steps) + points(joined + high, steps)[::-1] if any(low) else []
    lines = {
        "band": list(filter(None, band)),
        kind: points(mark, start, 7),
        "observed": points(observed, start),
        "forecast": points(joined + expected, steps),
    }
    paths = "".join(f'<path class="{name}" d="{_path(line)}"/>' for name, line in lines.items())
    return Markup(f'<svg viewBox="0 0 {WIDTH} {HEIGHT}" aria-hidden="true">{paths}</svg>')


def _path(points: list[str]) -> str:
    """Break the line at each gap. `h0` gives a lone value a dot."""
    runs = " ".join(point or "|" for point in points).split("|")
    return "".join(f"M{run.strip()}h0" for run in runs if run.strip())
