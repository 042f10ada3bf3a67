"""Every site's past forecasts as one Parquet dataset, in a file for each issue date."""

import io

import pandas as pd
import pyarrow as pa
from pyarrow import parquet

from oceancast.config import Region
from oceancast.products.history.encoding import fields_of
from oceancast.products.history.ledger import LEDGER, SITES, Ledger, mode_of
from oceancast.spreadsheet import FORMULA
from oceancast.steps import Step
from oceancast.storage.published import Release, product_folder
from oceancast.storage.store import Store
from oceancast.variables import Chain

ROWS_IN_GROUP = 8192  # so that a reader of one site skips the others


def schema_of(chain: Chain) -> pa.Schema:
    """All files have the same columns, whatever their sites' rules."""
    heatwaves = ("heatwave_threshold", "heatwave_alert_probability")
    numbers = [*fields_of(chain), *(heatwaves if chain.step is Step.DAY else ()), "distance_km"]
    return pa.schema(
        [
            ("site", pa.string()),
            ("forecast_reference_time", pa.timestamp("ms")),
            ("lead", pa.int32()),
            ("time", pa.timestamp("ms")),
            *((name, pa.float32()) for name in numbers),
            ("water", pa.string()),
            ("run", pa.timestamp("ms")),
            ("version", pa.int32()),
            ("run_mode", pa.string()),
        ]
    )


def to_parquet(table: pd.DataFrame, chain: Chain, release: Release) -> bytes:
    """Encode the rows of a run's site tables."""
    schema, content = schema_of(chain), io.BytesIO()
    table = table.rename(columns={"issued": "forecast_reference_time"}).assign(
        run=pd.Timestamp(release.issued), version=release.version, run_mode=mode_of(release)
    )
    columns = [
        pa.array(table[field.name]).cast(field.type)
        if field.name in table
        else pa.nulls(len(table), field.type)
        for field in schema
    ]
    parquet.write_table(pa.table(columns, schema), content, ROWS_IN_GROUP, compression="zstd")
    return content.getvalue()


def update_sites(region: Region, chain: Chain, runs: list[Release], ledger: Ledger) -> None:
    """Copy in each run's rows, and delete those of runs that are gone."""
    folder = product_folder(region, chain)
    dataset, wanted = folder / SITES, {run.issued: run for run in runs}
    present, before = set(dataset.names()), ledger.sites
    for name in present - {f"{day}.parquet" for day in wanted}:
        dataset.delete(name)
    for day, release in wanted.items():
        if before.get(day) != release or f"{day}.parquet" not in present:
            own = folder / release.folder
            dataset.write(f"{day}.parquet", own.read(SITES) or _from_csv(own, chain, release))
    if before != wanted:
        ledger.sites = wanted
        folder.save(LEDGER, ledger)


def _from_csv(run: Store, chain: Chain, release: Release) -> bytes:
    """Gather the rows of a run with no Parquet file: one of release 0.1.0, or one with no sites."""
    tables = [
        pd.read_csv(
            io.BytesIO(run.read(f"sites/{name}") or b""),
            converters={"site": _as_typed},
            keep_default_na=False,
            na_values=[""],
            parse_dates=["issued", "time"],
        )
        for name in run.names("sites")
    ]
    return to_parquet(pd.concat(tables or [pd.DataFrame()], ignore_index=True), chain, release)


def _as_typed(name: str) -> str:
    """Take off the mark that keeps a spreadsheet from running a name."""
    return name[1:] if name.startswith("'") and FORMULA.match(name, 1) else name
