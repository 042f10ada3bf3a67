"""A forecaster as bytes: plain arrays, with its variables, places and training window in JSON."""

from dataclasses import fields
from typing import Any

import pandas as pd
import xarray as xr

from oceancast.errors import StoreError
from oceancast.models.calibration.calibration import Calibration
from oceancast.models.calibration.outside import LiveRecord
from oceancast.models.calibration.terciles import Terciles
from oceancast.models.data.anomalies import Climatology
from oceancast.models.data.layout import Layout
from oceancast.models.design import Design, design_for
from oceancast.models.fitted import Fitted
from oceancast.models.training.checkpoint import Checkpoint
from oceancast.steps import Step

# The parts whose every field is an array.
TABLES = {"calibration": Calibration, "live": LiveRecord, "terciles": Terciles}


def save(forecaster: dict[str, Any]) -> bytes:
    """Write a forecaster's fields."""
    climatology, states = forecaster["climatology"], forecaster["fitted"].states
    sea = climatology.layout.sea
    parts = {
        name: Checkpoint({field.name: getattr(table, field.name) for field in fields(table)})
        for name in TABLES
        if (table := forecaster[name])
    }
    parts["members"] = Checkpoint.of_parts({name: Checkpoint(states[name]) for name in states})
    parts["climatology"] = Checkpoint(
        {"weights": climatology.weights, "scales": climatology.scales, "sea": sea.to_numpy()}
    )
    return Checkpoint.of_parts(
        parts,
        step=climatology.design.step,
        variables=climatology.variables,
        places={dim: sea[dim].to_numpy().tolist() for dim in sea.dims},
        trained_from=climatology.first.isoformat(),
        trained_until=climatology.last.isoformat(),
        calibrated_until=forecaster["calibrated_until"].isoformat(),
        first_training_steps=forecaster["first_training_steps"],
        notes=forecaster["notes"],
    ).to_bytes()


def load(data: bytes, design: Design | None) -> dict[str, Any]:
    """Undo `save`."""
    saved = Checkpoint.from_bytes(data)
    about = saved.metadata
    if "climatology" not in saved.part_names:
        raise StoreError("The checkpoint does not hold a finished forecaster. Train again.")
    design = design or design_for(Step(about["step"]))
    known, states = {member.name: member for member in design.members}, saved.part("members")
    if unknown := set(states.part_names) - set(known):
        raise StoreError(
            f"The checkpoint holds {', '.join(sorted(unknown))}, which this release cannot run. "
            "Upgrade oceancast, or train again."
        )
    arrays = saved.part("climatology").arrays
    tables = {
        name: table(**saved.part(name).arrays) if name in saved.part_names else None
        for name, table in TABLES.items()
    }
    return tables | {
        "climatology": Climatology(
            design,
            Layout(xr.DataArray(arrays["sea"], about["places"], tuple(about["places"]))),
            tuple(about["variables"]),
            arrays["weights"],
            arrays["scales"],
            pd.Timestamp(about["trained_from"]),
            pd.Timestamp(about["trained_until"]),
        ),
        "fitted": Fitted(
            tuple(known[name] for name in states.part_names),
            {name: states.part(name).arrays for name in states.part_names},
        ),
        "calibrated_until": pd.Timestamp(about["calibrated_until"]),
        "first_training_steps": about["first_training_steps"],
        "notes": tuple(about["notes"]),
    }
