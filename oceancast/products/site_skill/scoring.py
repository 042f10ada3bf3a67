"""Score a site's past forecasts beside their rivals, and say the result in words."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from oceancast.products.site_skill.pairing import SiteHistory
from oceancast.steps import Step
from oceancast.variables import VARIABLES, Chain
from oceancast.verification import scores

FORECASTS = ("oceancast", "persistence", "climatology")
MODES = {
    "live": "Live forecasts",
    "replay": "Replays, made later from settled data",
    "hindcast": "Hindcasts, made now from settled data",
    "unsorted": "Runs of release 0.1.0, live or replayed",
}
FEW = 30  # forecasts: errors last for days, so fewer say little


def by_mode(history: SiteHistory) -> Iterator[tuple[str, pd.DataFrame]]:
    """Yield a heading and the pairs for each kind of run. Kinds are never scored together."""
    for mode, heading in MODES.items():
        if len(pairs := history.pairs[history.pairs["run_mode"] == mode]):
            yield heading, pairs


def score_by_lead(pairs: pd.DataFrame, chain: Chain, rivals: Sequence[str]) -> pd.DataFrame:
    """Return the RMSE of each rival, on only the forecasts that all of them made.

    `count`, `bias` and `coverage` are oceancast's. A concentration is scored in log10.
    """
    values = pairs.set_index("lead")[["observed", "p10", "p90", *rivals]].astype(float)
    if VARIABLES[chain.target].log:
        values = np.log10(values.where(values > 0))  # type: ignore[assignment]
    rows = {
        lead: {
            "count": len(own),
            **{name: float(scores.rmse(own[name], own["observed"])) for name in rivals},
            "bias": float(scores.bias(own["oceancast"], own["observed"])),
            "coverage": float(scores.coverage(own["p10"], own["p90"], own["observed"])),
        }
        for lead, own in values.dropna().groupby("lead")
    }
    return pd.DataFrame.from_dict(rows, orient="index")


def rivals_of(pairs: pd.DataFrame) -> list[str]:
    """Leave out a baseline that has no value at all, such as persistence at a new logger."""
    return [name for name in FORECASTS if pairs[name].notna().any()]


def describe(history: SiteHistory, chain: Chain, lead: int, provider: str) -> str:
    """Return a table for each kind of run, and a sentence on the forecasts at `lead`."""
    unit, days = VARIABLES[chain.target].error_symbol, history.observed.index
    form = "%d %b %Y" if chain.step is Step.DAY else "%b %Y"
    lines = [f"{history.site}, {days[0]:{form}} to {days[-1]:{form}}, against {history.water}"]
    for heading, pairs in by_mode(history):
        table = score_by_lead(pairs, chain, rivals_of(pairs))
        if table.empty:
            lines += ["", f"{heading}: nothing was observed to score them against."]
            continue
        lines += ["", f"{heading}: root-mean-square error, in {unit}", _table(table, chain, lead)]
        if heading == MODES["hindcast"] and history.is_of_cell:
            lines.append("The blend and its range were tuned on these dates, which flatters them.")
        if lead in table.index:
            lines.append(_sentence(table.T[lead], lead, chain))
        if len(beside := score_by_lead(pairs, chain, ["oceancast", "provider"])):
            shown = beside.drop(columns=["bias", "coverage"]).rename(columns={"provider": provider})
            lines += [f"Where {provider}'s own forecast is archived:", _table(shown, chain, lead)]
    if count := history.runs_of_the_cell:
        lines += [
            "",
            f"{count} run(s) forecast the site's cell, as it had no readings of its own yet.",
        ]
    return "\n".join(lines)


def _table(table: pd.DataFrame, chain: Chain, lead: int) -> str:
    shown = table[table.index.isin([lead, *chain.reported_leads])]
    shown = (table if shown.empty else shown).reset_index(names=f"{chain.step}s ahead")
    shown = shown.rename(columns={"count": "forecasts", "coverage": "in 10-90%"})
    formats = {"in 10-90%": "{:.0%}".format, "bias": "{:+z.2f}".format}
    return shown.to_string(index=False, float_format="%.2f", formatters=formats)


def _sentence(row: pd.Series, lead: int, chain: Chain) -> str:
    variable = VARIABLES[chain.target]

    def size(error: float) -> str:
        return f"a factor of {10**error:.2f}" if variable.log else f"{error:.2f} {variable.symbol}"

    baselines = {"persistence": "the last reading", "climatology": "the seasonal normal"}
    others = "".join(f", {words} by {size(row[n])}" for n, words in baselines.items() if n in row)
    ahead = f"{lead} {chain.step}{'s' if lead > 1 else ''} ahead"
    few = f" That is from only {row['count']:.0f}, too few to judge." if row["count"] < FEW else ""
    return f"{ahead}, the forecast was typically out by {size(row['oceancast'])}{others}.{few}"
