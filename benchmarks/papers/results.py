"""Finished runs, kept on disk, so that a paper's command goes on from where it was stopped."""

import hashlib
import logging
import re
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from oceancast.cli.output import result_file
from oceancast.fingerprint import fingerprint
from oceancast.models.training.checkpoint import Checkpoint
from oceancast.models.training.loop import TrainingReport

log = logging.getLogger("oceancast.benchmarks")

STILL_LEARNING = 0.02  # the fall in validation loss, over a run's last third, that says so


@dataclass(frozen=True)
class Results:
    folder: Path

    def get(self, name: str, settings: object, run: Callable[..., Checkpoint]) -> Checkpoint:
        """The result of `run`, which is called only if none is kept for this name and settings.

        `run` receives `resume` and `on_checkpoint`, to pass to the training loop. `settings` must
        cover all that the result depends on, with a `digest` of the data. The result's metadata
        gains `cpu_seconds`, counted from the last resume.
        """
        stem = re.sub(r"\W+", "-", name.lower()) + "-" + fingerprint(name, settings)
        finished, partial = (self.folder / "runs" / f"{stem}.{end}" for end in ("done", "partial"))
        if result := _read(finished):
            return result
        finished.parent.mkdir(parents=True, exist_ok=True)
        started = time.process_time()
        result = run(resume=_read(partial), on_checkpoint=lambda state: _write(partial, state))
        result.metadata["cpu_seconds"] = time.process_time() - started
        _write(finished, result)
        partial.unlink(missing_ok=True)
        log.info("%s: %.1f CPU seconds", name, result.metadata["cpu_seconds"])
        return result


def digest(*arrays: np.ndarray) -> str:
    """Name numeric data by its content."""
    return fingerprint([hashlib.sha256(array.tobytes()).hexdigest() for array in arrays])


def training_summary(report: TrainingReport) -> dict[str, Any]:
    """A run has converged if it stopped early, or its last third gained under 2% on validation."""
    earlier = min(r.validation_loss for r in report.epochs if r.step <= report.steps * 2 / 3)
    last_gain = 1 - report.best.validation_loss / earlier
    return {
        "steps": report.steps,
        "validation_loss": report.best.validation_loss,
        "converged": report.stopped_by == "patience" or last_gain < STILL_LEARNING,
    }


def _read(path: Path) -> Checkpoint | None:
    return Checkpoint.from_bytes(path.read_bytes()) if path.exists() else None


def _write(path: Path, checkpoint: Checkpoint) -> None:
    with result_file(path) as draft:
        draft.write_bytes(checkpoint.to_bytes())
