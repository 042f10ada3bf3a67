"""Find the variable to forecast in a user's record."""

import xarray as xr

from oceancast.errors import InputError
from oceancast.gapfill.field import CONCENTRATION
from oceancast.readers.names import plain
from oceancast.steps import Step, times_of
from oceancast.variables import VARIABLES


def find_variable(record: xr.Dataset, name: str) -> str:
    """Return the record's own spelling of a name."""
    alike = (str(key) for key in record if plain(key) == plain(name))
    found = name if name in record else next(alike, None)
    if found is None:
        raise InputError(f"The input has no {name!r}. Choose from: {', '.join(map(str, record))}.")
    return found


def with_target(record: xr.Dataset, name: str) -> tuple[xr.Dataset, str]:
    """Return the record with its target under the name that the models know, and that name.

    Chlorophyll is modelled in log10 whatever its file calls it.
    """
    found = find_variable(record, name)
    if "site" in record.dims:  # a table can hide weekly values among blank or other sites' days
        held, times = record[found].notnull().transpose("site", ...).to_numpy(), times_of(record)
        seen = times[held[held.sum(axis=1).argmax()]]
        if Step.of(seen) is Step.MONTH and Step.nearest(times) is Step.DAY and len(seen) > 3:
            raise InputError(f"{found} is monthly, among daily rows. Give it a table of its own.")
    if found not in VARIABLES and "chlor_a" not in record and CONCENTRATION.search(found):
        return record.rename({found: "chlor_a"}), "chlor_a"
    return record, found
