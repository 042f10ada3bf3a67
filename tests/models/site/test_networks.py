from dataclasses import replace

import numpy as np
import pytest

from oceancast.models.site import networks
from oceancast.models.site.model import SiteModel
from support.coasts import coast, weekly


@pytest.fixture(autouse=True)
def _brief_training(monkeypatch):
    brief = replace(networks.SCHEDULE, steps=50, validate_every=25, learning_rate=0.03)
    monkeypatch.setattr(networks, "SCHEDULE", brief)


@pytest.mark.parametrize("name", networks.NETWORKS)
def test_a_network_wins_where_it_finds_a_rhythm_that_the_regression_misses(name):
    record = weekly(coast(years=3, kept=0.3))
    starts, leads = np.arange(1000, len(record.days)), np.array([1, 4, 14])
    model = SiteModel(record)
    winner = networks.compete(model, 1001, [name])
    before, after = (
        np.nanmean((own.hindcast(starts, leads).expected - record.outcomes(starts, leads)) ** 2)
        for own in (model, SiteModel(record, winner))
    )
    assert after < 0.9 * before
    assert not replace(winner, recipe=[0, *winner.recipe[1:]])(model).any()


@pytest.mark.parametrize("years", [1, 3])
def test_none_wins_on_a_short_record_or_on_noise(years):
    model = SiteModel(coast(years))
    assert networks.compete(model, len(model.record.days)) is None
