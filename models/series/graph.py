"""KD4SP's knowledge graph of a table (the paper's section 3.3)."""

import numpy as np
import pandas as pd

from oceancast.errors import InputError
from oceancast.models.series.columns import take_apart

INFLUENCE = "influence"
MOST_CELLS = 2_500_000


def table_graph(table: pd.DataFrame) -> pd.DataFrame:
    """Two triples for each filled cell, as `head`, `relation` and `tail`, in order of time.

        (step, column, value)         (2024-01-01, wind, wind=79 at 2024-01-01)
        (value, influence, next step) (wind=79 at 2024-01-01, influence, 2024-01-02)

    The next step is the next time that the same series has. Rows without a time are left out.
    """
    if table.size > MOST_CELLS:
        raise InputError(
            f"The table has {table.size:,} cells, and a graph is made of up to {MOST_CELLS:,}. "
            "Keep fewer rows or columns."
        )
    times, keys, features = take_apart(table)
    if times is None:
        times = features.groupby(keys or np.zeros(len(features))).cumcount() + 1
    label = pd.Series("", features.index, dtype=str)
    for key in keys:
        label += _text(features[key]).fillna("") + ", "
    rows = pd.DataFrame({"series": label, "time": times, "step": label + _text(times)}).dropna()
    rows = rows.sort_values(["series", "time"], kind="stable")
    steps = rows.drop_duplicates("step").set_index("step", drop=False)
    rows["next"] = rows["step"].map(steps.groupby("series")["step"].shift(-1))

    triples = []
    for name, column in features.drop(columns=keys).loc[rows.index].items():
        value = f"{name}=" + _text(column) + " at " + rows["step"]
        for head, relation, tail in ((rows["step"], name, value), (value, INFLUENCE, rows["next"])):
            triple = pd.DataFrame({"head": head, "relation": relation, "tail": tail})
            triples.append(triple.reset_index(drop=True).dropna())
    if not sum(map(len, triples)):
        raise InputError("The table holds no values beside its times. Add a column of them.")
    return pd.concat(triples).sort_index(kind="stable").drop_duplicates(ignore_index=True)


def _text(column: pd.Series) -> pd.Series:
    text = column.astype(str)
    return text.str.removesuffix(".0") if pd.api.types.is_float_dtype(column) else text
