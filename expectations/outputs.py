"""The suite that a forecast passes before it is published. One row is one lead."""

import great_expectations.expectations as gxe
import pandas as pd
import xarray as xr
from great_expectations.expectations.expectation import Expectation

from oceancast.variables import VARIABLES, Chain

REASONS = {
    "coverage": "some of the sea has no forecast",
    "lowest": "a value lies below the physical range",
    "highest": "a value lies above the physical range",
    "narrowest": "a 10% quantile lies above its 90% quantile",
    "least_chance": "a chance is below 0",
    "most_chance": "a chance is above 1",
}


def summarise(product: xr.Dataset, name: str, sea_cells: int) -> pd.DataFrame:
    value, low, high = (product[name + suffix] for suffix in ("", "_p10", "_p90"))
    places = value.dims[1:]
    chances = [field for key, field in product.items() if str(key).endswith("_probability")]
    columns = {
        "coverage": (value + low + high).count(places) / sea_cells,
        "lowest": value.min(places),
        "highest": value.max(places),
        "narrowest": (high - low).min(places),
    }
    table = pd.DataFrame({column: field.to_numpy() for column, field in columns.items()})
    every = pd.DataFrame(
        [
            f(field, places).to_numpy()
            for field in chances
            for f in (xr.DataArray.min, xr.DataArray.max)
        ]
    )
    return table.assign(least_chance=every.min(), most_chance=every.max())


def output_suite(chain: Chain) -> list[Expectation]:
    limits = VARIABLES[chain.target].limits
    ranges = {
        "coverage": (1, 1),
        "lowest": limits,
        "highest": limits,
        "narrowest": (0, None),
        "least_chance": (0, 1),
        "most_chance": (0, 1),
    }
    return [
        gxe.ExpectTableRowCountToEqual(value=chain.horizon),
        *(
            gxe.ExpectColumnValuesToBeBetween(
                column=column, min_value=low, max_value=high, notes=f"Refused if {REASONS[column]}."
            )
            for column, (low, high) in ranges.items()
        ),
    ]
