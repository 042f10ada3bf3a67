from functools import cache

import botocore.session
import numpy as np
import pytest

from oceancast.expectations.validation import Verdict
from oceancast.sources import calls, web
from support.providers import providers

# Copernicus's toolbox makes S3 clients at every call, and each would read botocore's models anew.
create_loader = cache(botocore.session.create_loader)


@pytest.fixture(autouse=True)
def quick_verdicts(monkeypatch):
    """Apply the suites' ranges directly. tests/ingest has Great Expectations do it, more slowly."""

    def validate(table, name, suite):
        failures = {}
        for rule in (rule for rule in suite if hasattr(rule, "column")):
            for row in np.flatnonzero(table[rule.column] > rule.max_value):
                failures.setdefault(row, []).append(rule.column)
        return Verdict(not failures, failures, {})

    monkeypatch.setattr("oceancast.ingest.gate.validate", validate)


@pytest.fixture(scope="session")
def stand_in(tmp_path_factory):
    with providers(tmp_path_factory.mktemp("providers")) as served:
        yield served


@pytest.fixture
def world(stand_in, monkeypatch):
    """The providers, with nothing published yet."""
    served, environment = stand_in
    served.reset()
    for name, value in environment.items():
        monkeypatch.setenv(name, value)
    monkeypatch.setattr(calls, "FIRST_PAUSE_SECONDS", 0.0)
    monkeypatch.setattr(web, "PAUSE_SECONDS", 0.0)
    monkeypatch.setattr(botocore.session, "create_loader", create_loader)
    return served
