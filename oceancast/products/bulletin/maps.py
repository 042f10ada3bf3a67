"""Draw a forecast's maps, one image a field and lead, so that a phone can stack them."""

from dataclasses import dataclass
from pathlib import Path

import cmocean
import numpy as np
import xarray as xr
from matplotlib.colors import Colormap, LogNorm, Normalize
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator

from oceancast.products.bulletin.panel import Map, MapRow
from oceancast.steps import Step
from oceancast.variables import VARIABLES, Chain

LEADS = {Step.DAY: (1, 7, 30), Step.MONTH: (1, 3, 6)}
LAND, COAST = "#d9d4c7", "#55503f"


@dataclass(frozen=True)
class _Style:
    title: str
    units: str
    colours: Colormap
    scale: Normalize


def draw_maps(product: xr.Dataset, chain: Chain, files: Path, simulated: bool) -> list[MapRow]:
    if "lat" not in product.dims or min(product.sizes["lat"], product.sizes["lon"]) < 2:
        return []
    shown = product.isel(time=[lead - 1 for lead in LEADS[chain.step]])
    land = shown[chain.published_as].isel(time=0).isnull().to_numpy()
    when = "%d %b %Y" if chain.step is Step.DAY else "%b %Y"
    (files / "maps").mkdir()
    rows = []
    for name, style in _styles(shown, chain).items():
        figure = _Map(shown[name], land, style, simulated)
        maps = []
        for index, lead in enumerate(LEADS[chain.step]):
            caption = f"{shown.indexes['time'][index]:{when}}, {chain.step} {lead}"
            maps.append(Map(file=f"maps/{name}-{lead}.png", caption=caption))
            figure.save(index, files / maps[-1].file)
        rows.append(MapRow(title=style.title, maps=maps))
    return rows


def _styles(shown: xr.Dataset, chain: Chain) -> dict[str, _Style]:
    """One scale for all leads of a field; diverging, and centred on zero, for the anomaly."""
    name, variable = chain.published_as, VARIABLES[chain.target]
    units = variable.symbol
    styles = {}
    if chain.step is Step.MONTH:
        low, high = np.nanquantile(shown[name], (0.01, 0.99))
        scale = (LogNorm if variable.log else Normalize)(low, high)
        colours = cmocean.cm.algae if variable.log else cmocean.cm.thermal
        styles[name] = _Style(variable.long_name.capitalize(), units, colours, scale)
    reach = max(float(np.nanquantile(abs(shown[f"{name}_anomaly"]), 0.99)), 0.01)
    styles[f"{name}_anomaly"] = _Style(
        "Difference from normal",
        "log10 ratio" if variable.log else units,
        cmocean.cm.delta if variable.log else cmocean.cm.balance,
        Normalize(-reach, reach),
    )
    if "heatwave_probability" in shown:
        styles["heatwave_probability"] = _Style(
            "Chance of a marine heatwave", "chance", cmocean.cm.amp, Normalize(0, 1)
        )
    return styles


class _Map:
    """One figure for all leads of a field: laying it out costs more than drawing it."""

    def __init__(
        self, field: xr.DataArray, land: np.ndarray, style: _Style, simulated: bool
    ) -> None:
        self.values = field.to_numpy()
        lat, lon = field.lat.to_numpy(), field.lon.to_numpy()
        squeeze = np.cos(np.radians(lat.mean()))
        height = np.clip(3.1 * np.ptp(lat) / (np.ptp(lon) * squeeze), 1.6, 5.0) + 0.5
        self.figure = Figure(figsize=(4.6, height), dpi=130, layout="compressed")
        axes = self.figure.add_subplot(facecolor=LAND, aspect=1 / squeeze)
        self.mesh = axes.pcolormesh(lon, lat, self.values[0], cmap=style.colours, norm=style.scale)
        if land.any():
            axes.contour(lon, lat, land, [0.5], colors=COAST, linewidths=0.7)
        for axis, sides in ((axes.xaxis, "WE"), (axes.yaxis, "SN")):
            axis.set_major_locator(MaxNLocator(4))
            axis.set_major_formatter(_degrees(sides))
        if simulated:
            axes.text(0.97, 0.04, "SIMULATED", transform=axes.transAxes, ha="right", alpha=0.6)
        ticks = LogLocator(subs=(1, 2, 5)) if isinstance(style.scale, LogNorm) else None
        self.figure.colorbar(
            self.mesh, label=style.units, ticks=ticks, format="%g"
        ).minorticks_off()

    def save(self, index: int, path: Path) -> None:
        self.mesh.set_array(self.values[index])
        self.figure.savefig(path)
        self.figure.set_layout_engine("none")


def _degrees(sides: str) -> FuncFormatter:
    def label(value: float, _: int) -> str:
        signed = value - 360 if value > 180 else value
        return f"{abs(signed):g}°{sides[int(signed >= 0)]}"

    return FuncFormatter(label)
