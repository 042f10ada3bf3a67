"""Let a model's calibration learn from the forecasts that have been verified since."""

from dataclasses import replace
from datetime import date

from oceancast.model_store.files import load_model, save_file
from oceancast.model_store.inputs import read_inputs
from oceancast.model_store.training import rmse_table
from oceancast.models.hindcasting import recalibrated
from oceancast.models.saving import save_calibration
from oceancast.storage.registry import ModelVersion, StoredCalibration, changing_registry
from oceancast.storage.runs import Run

MOST_STEPS = 365


def recalibrate(run: Run, version: ModelVersion, until: date) -> None:
    """Bring a model's calibration up to a date.

    The result serves from the next issue date, so today's forecast stays as it was published.
    """
    step, model = run.chain.step, load_model(run, version, date.max)
    new = min(step.between(model.forecaster.calibration.last, until), MOST_STEPS)
    inputs = read_inputs(replace(run, issued=until), model, new + run.chain.horizon)
    calibration = recalibrated(model.forecaster, inputs).calibration
    if (revision := run.archive.revision_error(run.snapshot, run.issued)) is not None:
        calibration = replace(calibration, revision_error=revision)
    stored = StoredCalibration(
        file=save_file(run, save_calibration(calibration).to_bytes()),
        until=until,
        serves_from=step.shift(run.issued, 1).date(),
    )
    with changing_registry(run.region, run.chain) as registry:
        version = registry.versions[version.number - 1]
        version.calibrations.append(stored)
        version.rmse = rmse_table(replace(model.forecaster, calibration=calibration), version.leads)
