"""Put inputs and forecasts through their Great Expectations suites."""

import numpy as np
import pandas as pd
import xarray as xr
from great_expectations.expectations.expectation import Expectation

from oceancast.config import Region
from oceancast.config.feeds import Feed
from oceancast.errors import InputError
from oceancast.expectations import inputs, outputs
from oceancast.expectations.measures import CONTEXT_STEPS, LIMITS, UNUSABLE, History, measure
from oceancast.expectations.validation import Verdict, validate
from oceancast.storage.archive import Archive
from oceancast.storage.archive.contents import Contents
from oceancast.storage.archive.writing import Batch, Fields
from oceancast.storage.flags import FLAG_REASONS
from oceancast.storage.quarantine import Quarantine, Refusal
from oceancast.storage.store import state
from oceancast.variables import Chain


def judge_batch(
    batch: Batch, held: Contents | None, feed: Feed, quarantine: Quarantine
) -> tuple[list[Refusal], Verdict]:
    tables = [
        measure(
            fields.values,
            _history(fields, held, quarantine),
            feed.step,
            fields.name == feed.target,
            np.array([quarantine.accepts(day) for day in fields.times.date]),
        )
        .join(fields.ledger[["source", "checksum"]])
        .assign(variable=fields.name, fault="")
        .reset_index(names="time")
        for fields in batch.fields
    ]
    if batch.unreadable:
        unread = pd.DataFrame(batch.unreadable, columns=["time", "variable", "source", "fault"])
        tables.append(
            unread.assign(**dict.fromkeys(LIMITS, 0.0) | {"unreadable": 1.0}, checksum=np.uint64(0))
        )
    table = pd.concat(tables, ignore_index=True)
    verdict = _validate(table[list(LIMITS)], f"{feed.name}-input", inputs.input_suite())
    refused = [
        Refusal(
            time=row["time"].date(),
            variable=row["variable"],
            source=row["source"],
            checksum=int(row["checksum"]),
            is_acceptable=set(columns).isdisjoint(UNUSABLE),
            reason=row["fault"] or inputs.REASONS[min(columns, key=list(LIMITS).index)],
        )
        for columns, row in zip(
            verdict.failures.values(),
            table.loc[list(verdict.failures)].to_dict("records"),
            strict=True,
        )
    ]
    return refused, verdict


def judge_readings(archive: Archive, counts: pd.DataFrame) -> list[tuple[pd.Timestamp, str]]:
    """Given how many readings fail each test on each day, return the days and tests that fail."""
    suite, name = inputs.readings_suite(), f"{archive.feed.name}-readings"
    tests = [flag.name.lower() for flag in FLAG_REASONS]
    verdict = _validate(counts.reindex(columns=tests, fill_value=0), name, suite)
    keep_docs(archive.region, name, verdict)
    return [(counts.index[row], test) for row, tests in verdict.failures.items() for test in tests]


def _validate(table: pd.DataFrame, name: str, suite: list[Expectation]) -> Verdict:
    verdict = validate(table, name, suite)
    if not verdict.passed and not verdict.failures:
        raise RuntimeError(f"Great Expectations could not run the suite {name}.")
    return verdict


def check_forecast(region: Region, chain: Chain, product: xr.Dataset, sea_cells: int) -> None:
    table = outputs.summarise(product, chain.published_as, sea_cells)
    verdict = validate(table, f"{chain.name}-forecast", outputs.output_suite(chain))
    keep_docs(region, f"{chain.name}-forecast", verdict)
    if not verdict.passed:
        faults = sorted(
            {outputs.REASONS[c] for columns in verdict.failures.values() for c in columns}
        )
        raise InputError(
            f"The {chain.product} forecast was not published: "
            f"{'; '.join(faults) or 'it lacks leads'}. "
            "Look at the latest input, or go back a model with `oceancast models rollback`."
        )


def keep_docs(region: Region, suite: str, verdict: Verdict) -> None:
    """Keep the site of the last validation, and of the last one that failed."""
    for which in ("latest",) if verdict.passed else ("latest", "last-failure"):
        folder = state(region) / "data-docs" / suite / which
        styled = folder.exists("index.html")
        folder.delete("validations")
        for name in sorted(verdict.docs, key=lambda name: name == "index.html"):
            if not (styled and name.startswith("static/")):
                folder.write(name, verdict.docs[name])


def _history(fields: Fields, held: Contents | None, quarantine: Quarantine) -> History | None:
    if held is None or not held.has(fields.name):
        return None
    accepted = held.steps_of(fields.name)
    others = accepted.difference(fields.times)
    before = np.subtract.outer(
        np.unique(others.searchsorted(fields.times)), np.arange(CONTEXT_STEPS) + 1
    )
    context = held.read(fields.name, others[np.unique(before[before >= 0])])
    if "site" in context.dims:
        context = context.reindex(site=fields.values.site)
    jumps = [
        refusal.time
        for refusal in quarantine.refused
        if refusal.variable == fields.name == "thetao" and refusal.reason == inputs.REASONS["jump"]
    ]
    shifted = pd.DatetimeIndex(jumps).as_unit("ns").difference(fields.times)
    return History(context, held.ledger("coverage")[fields.name].loc[accepted], shifted)
