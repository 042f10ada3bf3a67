"""Run the alert rules day by day over past forecasts."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
import xarray as xr

from oceancast.alerts.lifecycle import Change, advance
from oceancast.alerts.outlook import Outlook
from oceancast.alerts.state import Alert, TrackRecord
from oceancast.alerts.survey import Curves, Subject, Survey
from oceancast.config.alerting import Heatwaves


@dataclass(frozen=True)
class Replayed:
    change: Change
    before: Alert | None
    outlook: Outlook


def replay(
    observed: xr.DataArray,
    ensembles: Iterable[xr.DataArray],
    curves: Curves,
    subjects: Sequence[Subject],
    rules: Heatwaves,
) -> Iterator[Replayed]:
    """`observed` is over (time, cell), and each ensemble over (member, time, cell)."""
    survey = Survey(observed, curves, subjects, rules)
    alerts: dict[str, Alert | None] = {}
    for ensemble in ensembles:
        issued = pd.Timestamp(ensemble["forecast_reference_time"].item())
        for outlook in survey.outlooks(issued, survey.grade(issued, np.asarray(ensemble))):
            before = alerts.get(outlook.key)
            alerts[outlook.key], changes = advance(before, outlook, rules.watch_chance)
            yield from (Replayed(change, before, outlook) for change in changes)


def track_record(log: Iterable[Replayed]) -> TrackRecord:
    record = TrackRecord()
    for entry in log:
        record.count(entry.change.kind, entry.before, entry.change.alert)
    return record
