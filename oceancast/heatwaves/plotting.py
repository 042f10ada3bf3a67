"""A plot of one event with its categories, as in figure 2 of Hobday et al. (2018)."""

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from oceancast.errors import InputError
from oceancast.heatwaves.detector import Detector, largest_event
from oceancast.heatwaves.rules import bridge_gaps
from oceancast.variables import CATEGORIES

WARM = ("#ffc866", "#ff6900", "#9e0000", "#2d0000")
COLD = ("#c7ecf2", "#85b7cc", "#4a6a94", "#111433")
FEWEST_DAYS_AROUND = 45


def plot_event(detector: Detector, events: pd.DataFrame) -> Figure:
    """Draw the temperature around the largest of some events, shaded by category."""
    if events.empty:
        raise InputError("There is no event to plot. Choose another day or place, or no plot.")
    event = largest_event(events).iloc[0]
    place = {str(dim): event[str(dim)] for dim in detector.record.values.dims[1:]}
    around = pd.Timedelta(days=max(FEWEST_DAYS_AROUND, event["duration"] // 3))
    daily = _daily_curves(detector, place)[
        event["date_start"] - around : event["date_end"] + around
    ]
    cold, one_day = detector.definition.cold, pd.Timedelta(days=1)
    mean = "Seasonal mean with trend" if detector.definition.detrend else "Seasonal mean"
    figure = Figure(figsize=(9, 4.8), dpi=130, layout="constrained")
    axes = figure.add_subplot(ylabel="Temperature (°C)")
    axes.plot(daily["temperature"], color="black", linewidth=1.2, label="Temperature")
    axes.plot(daily["seas"], color="#4477aa", label=mean)
    axes.plot(daily["thresh"], color="#228833", label="Threshold")
    limits, handles = axes.get_ylim(), list[Artist](axes.get_lines())
    during = daily.index.to_series().between(event["date_start"], event["date_end"]).to_numpy()
    for multiple, (name, colour) in enumerate(zip(CATEGORIES, COLD if cold else WARM, strict=True)):
        level = daily["thresh"] + multiple * (daily["thresh"] - daily["seas"])
        beyond = detector.definition.sign * (daily["temperature"] - level) > 0
        shaded = daily.index, level, daily["temperature"], during & beyond
        axes.fill_between(*shaded, interpolate=True, color=colour, linewidth=0)
        if multiple:  # where the category starts
            axes.plot(level, color=colour, linewidth=0.8, linestyle=":")
        handles.append(Patch(color=colour, label=name))
    edges = event["date_start"] - one_day / 2, event["date_end"] + one_day / 2
    axes.axvspan(*edges, color="0.95", zorder=0)
    axes.set(ylim=limits, xlim=daily.index[[0, -1]])
    axes.xaxis.set_major_formatter(ConciseDateFormatter(AutoDateLocator()))
    axes.set_title(_title(event, place, cold), parse_math=False, fontsize=11)
    figure.legend(handles=handles, loc="outside lower center", ncols=7, frameon=False, fontsize=9)
    return figure


def _daily_curves(detector: Detector, place: dict[str, object]) -> pd.DataFrame:
    """Return one place's temperature, mean and threshold on every day of the record."""
    record, scanner = detector.record, detector.scanner
    values = record.values.sel(place).to_numpy()
    block, timeline = scanner(values, np.zeros(1, int)), scanner.timeline
    curves = block.curves.reshape(2, -1)[:, timeline.curve_rows] + block.slopes * timeline.elapsed
    temperature = np.full((1, len(record.days)), np.nan)
    temperature[0, record.positions] = values
    seas, thresh = detector.definition.sign * curves
    (bridged,) = bridge_gaps(temperature, detector.definition.bridge_days, ends=True)
    return pd.DataFrame({"temperature": bridged, "seas": seas, "thresh": thresh}, record.days)


def _title(event: pd.Series, place: dict[str, object], cold: bool) -> str:
    where = ", ".join(
        f"{dim} {value:g}" if isinstance(value, float | np.floating) else str(value)
        for dim, value in place.items()
    )
    return (
        f"{event['category']} {'cold spell' if cold else 'marine heatwave'}"
        f"{f' at {where}' if where else ''}\n"
        f"{event['date_start']:%d %b %Y} to {event['date_end']:%d %b %Y} ({event['duration']} "
        f"days), peaking {event['intensity_max']:+.1f} °C from the seasonal mean"
    )
