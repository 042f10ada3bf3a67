"""Every site's past forecasts as one Parquet dataset, in a file for each issue date."""

import io

import pandas as pd
import pyarrow as pa
from pyarrow import compute, parquet

from oceancast.config import Region
from oceancast.fingerprint import fingerprint
from oceancast.products.history.encoding import fields_of
from oceancast.products.history.ledger import Ledger, mode_of, save_ledger
from oceancast.spreadsheet import FORMULA
from oceancast.steps import Step
from oceancast.storage.published import SITES, Release, product_folder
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
        ]
    )


def to_parquet(table: pd.DataFrame, chain: Chain) -> bytes:
    """Encode the rows of one run's site tables, for its own folder."""
    return _encoded(_conformed(table, chain))


def update_sites(region: Region, chain: Chain, runs: list[Release], ledger: Ledger) -> None:
    """Copy in each run's rows, and delete those of runs that are gone.

    A site that has since been given to another client is taken out of every file.
    """
    folder = product_folder(region, chain)
    dataset, wanted = folder / SITES, {run.issued: run for run in runs}
    others = sorted(site for site, owner in region.owners().items() if owner != region.audience)
    present = set(dataset.names())
    for name in present - {f"{day}.parquet" for day in wanted}:
        dataset.delete(name)
    held = ledger.sites if ledger.withheld == fingerprint(others) else {}
    for day, release in wanted.items():
        if held.get(day) != release or f"{day}.parquet" not in present:
            rows = _rows_of(folder / release.folder, chain)
            rows = rows.filter(~compute.field("site").isin(pa.array(others, pa.string())))
            for name, value in (
                ("run", pa.scalar(pd.Timestamp(day), pa.timestamp("ms"))),
                ("version", pa.scalar(release.version, pa.int32())),
                ("run_mode", pa.scalar(mode_of(release))),
            ):
                rows = rows.append_column(name, pa.repeat(value, len(rows)))
            dataset.write(f"{day}.parquet", _encoded(rows))
    if held != wanted:
        ledger.sites, ledger.withheld = wanted, fingerprint(others)
        save_ledger(region, chain, ledger)


def _rows_of(run: Store, chain: Chain) -> pa.Table:
    """Read a run's Parquet file, or in a run of release 0.1.0 its CSV files."""
    if content := run.read(SITES):
        return parquet.read_table(pa.BufferReader(content))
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
    return _conformed(pd.concat(tables or [pd.DataFrame()], ignore_index=True), chain)


def _conformed(table: pd.DataFrame, chain: Chain) -> pa.Table:
    table, schema = table.rename(columns={"issued": "forecast_reference_time"}), schema_of(chain)
    columns = [
        pa.array(table[field.name]).cast(field.type)
        if field.name in table
        else pa.nulls(len(table), field.type)
        for field in schema
    ]
    return pa.table(columns, schema)


def _encoded(rows: pa.Table) -> bytes:
    content = io.BytesIO()
    parquet.write_table(rows, content, ROWS_IN_GROUP, use_dictionary=["site", "water", "run_mode"])
    return content.getvalue()


def _as_typed(name: str) -> str:
    """Take off the mark that keeps a spreadsheet from running a name."""
    return name[1:] if name.startswith("'") and FORMULA.match(name, 1) else name
