"""Check the files' names, units and steps, without reading their values."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from oceancast.config.feeds import Feed
from oceancast.errors import InputError
from oceancast.readers import inputs
from oceancast.readers.combining import Selection
from oceancast.readers.files import fault_in
from oceancast.readers.source_file import SourceFile
from oceancast.steps import FEWEST_STEPS, Step

log = logging.getLogger(__name__)


def open_selections(
    feed: Feed,
    paths: list[Path],
    faults: dict[Path, str] | None = None,
    *,
    first: bool = False,
    is_new: bool = False,
) -> list[Selection]:
    """Open files, and find a feed's variables in each.

    A file's fault is noted in `faults`, or without that is raised. On the `first` reading, the
    files must hold the target and every variable that the config names. For an archive that
    `is_new`, they must also be enough for a forecast.
    """
    named = feed.settings.variables
    choices = {name: feed.spellings(name) for name in feed.variables}
    files, selections = [], []
    for path in paths:
        with noting_fault(path, faults):
            files.append(file := SourceFile(path, feed.bbox, options=feed.settings.reading))
            found = {}
            for ours, spellings in choices.items():
                find = partial(file.find, optional=ours != feed.target and ours not in named)
                found[ours] = next(filter(None, map(find, spellings)), "")
            if names := {ours: theirs for ours, theirs in found.items() if theirs}:
                for ours, theirs in names.items():
                    file.conversion(ours, theirs)
                selections.append(Selection(file, names, inputs.floor(file, feed.step)))
            elif not first:
                log.warning("%s holds none of the %s variables", path, feed.name)
    held = {name for selection in selections for name in selection.names}
    needed = [name for name in choices if name == feed.target or name in named or not held]
    absent = sorted(set(needed) - held, key=lambda name: (name != feed.target, name))
    if is_new and absent and faults:
        raise InputError("{}: {}".format(*min(faults.items())))
    if first and absent and not faults:
        raise InputError(
            f"{inputs.missing_variable(choices[absent[0]][0], files)} Name it under "
            f'[{feed.settings.TABLE}] as variables = {{ {absent[0]} = "..." }}.'
        )
    if is_new and feed.target:
        _require_a_record([s for s in selections if feed.target in s.names], feed.step)
    return selections


@contextmanager
def noting_fault(path: Path, faults: dict[Path, str] | None) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        if faults is None:
            raise
        faults[path] = fault_in(path, error)


def _require_a_record(selections: list[Selection], step: Step) -> None:
    times = pd.DatetimeIndex(np.unique(np.concatenate([s.times for s in selections])))
    path = selections[0].file.path
    if len(times) < FEWEST_STEPS:
        raise InputError(
            f"{path}: the input has {len(times)} {step}(s), and a forecast needs at least "
            f"{FEWEST_STEPS}. Give a longer record."
        )
    if step is Step.DAY and Step.of(times) is Step.MONTH:
        raise InputError(f"{path}: it is monthly, and [physics] needs daily values. Use [colour].")
