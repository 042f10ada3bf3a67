"""Draw a site's past forecasts beside what was observed, and their errors by lead."""

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from oceancast.products.site_skill.pairing import SiteHistory
from oceancast.products.site_skill.scoring import by_mode, rivals_of, score_by_lead
from oceancast.variables import VARIABLES, Chain

COLOURS = {
    "oceancast": "#0072b2",
    "persistence": "#e69f00",
    "climatology": "#888888",
    "provider": "#cc79a7",
}


def plot_history(history: SiteHistory, chain: Chain, lead: int, provider: str) -> Figure:
    """Give each kind of run a row: the forecasts at `lead` over time, then RMSE by lead."""
    kinds, variable = list(by_mode(history)), VARIABLES[chain.target]
    kinds = [kind for kind in kinds if kind[1]["observed"].notna().any()] or kinds
    figure = Figure(figsize=(11, 0.5 + 3.6 * len(kinds)), dpi=120, layout="constrained")
    figure.suptitle(f"{history.site}, against {history.water}", parse_math=False)
    rows = figure.subplots(len(kinds), 2, squeeze=False, width_ratios=(2.2, 1))
    for (heading, pairs), (course, errors) in zip(kinds, rows, strict=True):
        _draw_course(course, history.observed, pairs[pairs["lead"] == lead], provider)
        course.set(
            title=f"{heading}: {lead} {chain.step}{'s' if lead > 1 else ''} ahead",
            ylabel=variable.symbol,
            yscale="log" if variable.log else "linear",
        )
        course.yaxis.set_major_formatter("{x:g}")
        table = score_by_lead(pairs, chain, rivals_of(pairs))
        for name in table.columns.intersection(list(COLOURS)):
            errors.plot(table[name], ".-", color=COLOURS[name], label=name, markersize=3)
        if len(beside := score_by_lead(pairs, chain, ["oceancast", "provider"])):
            errors.plot(beside["provider"], ".-", color=COLOURS["provider"], label=provider)
            errors.plot(beside["oceancast"], ":", color=COLOURS["oceancast"], label="on its days")
        errors.set(title=f"RMSE, in {variable.error_symbol}", xlabel=f"{chain.step}s ahead")
        errors.set_ylim(bottom=0)
        errors.xaxis.set_major_locator(MaxNLocator(integer=True))
        if errors.lines:
            errors.legend(frameon=False, fontsize=9)
    return figure


def _draw_course(axes: Axes, observed: pd.Series, pairs: pd.DataFrame, provider: str) -> None:
    """Steps with no forecast are left as gaps."""
    made, ours = pairs.set_index("time").reindex(observed.index), COLOURS["oceancast"]
    axes.plot(observed, ".-", color="black", markersize=3, linewidth=1.2, label="observed")
    axes.plot(made["oceancast"], ".-", color=ours, markersize=3, label="oceancast")
    band = made.index, made["p10"], made["p90"]
    axes.fill_between(*band, color=ours, alpha=0.2, label="its 10-90% range")
    if made["provider"].notna().any():
        axes.plot(made["provider"], ".-", color=COLOURS["provider"], markersize=3, label=provider)
    axes.xaxis.set_major_locator(locator := AutoDateLocator(minticks=3))
    axes.xaxis.set_major_formatter(ConciseDateFormatter(locator))
    axes.legend(frameon=False, fontsize=9, ncols=2)
