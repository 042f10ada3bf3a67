import itertools
from dataclasses import replace

import numpy as np
import pytest
import torch
from torch import nn

from oceancast.errors import InputError
from oceancast.models.training.checkpoint import Checkpoint
from oceancast.models.training.loop import Schedule, train
from oceancast.models.training.networks import (
    load_weights,
    masked_mse,
    predict,
    save_weights,
    seeded,
)

SLOPES = torch.tensor([[2.0], [-1.0], [0.5]])
X = torch.from_numpy(np.random.default_rng(0).normal(size=(200, 3))).float()
Y = X @ SLOPES
SHORT = Schedule(steps=40, validate_every=10, learning_rate=0.02)


def noisy_network():
    """It draws random numbers and keeps running statistics, so a resume must restore both."""
    with seeded(1):
        return nn.Sequential(nn.Linear(3, 8), nn.BatchNorm1d(8), nn.Dropout(0.2), nn.Linear(8, 1))


def line():
    with seeded(1):
        return nn.Linear(3, 1)


def fit(network, schedule=SHORT, *, taught=Y, held_out=Y, **options):
    def batches(step, random):
        rows = random.integers(len(X), size=32)
        return X[rows], taught[rows]

    return train(
        network,
        lambda network, x, y: masked_mse(network(x), y),
        batches,
        lambda network: masked_mse(predict(network, X), held_out).item(),
        schedule,
        **options,
    )


def same_weights(one, other):
    return save_weights(one).to_bytes() == save_weights(other).to_bytes()


def test_learns_a_known_line_through_gaps():
    gappy = Y.clone()
    gappy[::2] = torch.nan
    network = line()
    report = fit(network, Schedule(steps=300, learning_rate=0.05), taught=gappy)
    torch.testing.assert_close(network.weight.T, SLOPES, atol=0.01, rtol=0)
    assert [epoch.step for epoch in report.epochs] == list(range(0, 301, 50))
    assert report.stopped_by == "steps"


def test_the_seed_alone_decides_the_result():
    first, again, other = noisy_network(), noisy_network(), noisy_network()
    fit(first)
    torch.rand(5)
    callers_state = torch.get_rng_state()
    fit(again)
    assert torch.equal(torch.get_rng_state(), callers_state)
    fit(other, replace(SHORT, seed=1))
    assert same_weights(first, again)
    assert not same_weights(first, other)


@pytest.mark.parametrize("average", [True, False])
def test_resuming_after_any_round_gives_the_unbroken_result(average):
    schedule, saved = replace(SHORT, average=average), []
    unbroken = noisy_network()
    report = fit(unbroken, schedule, on_checkpoint=lambda state: saved.append(state.to_bytes()))
    assert len(saved) == 4
    for done, data in enumerate(saved, 1):
        resumed, later = noisy_network(), []
        state = Checkpoint.from_bytes(data)
        assert fit(resumed, schedule, resume=state, on_checkpoint=later.append) == report
        assert len(later) == 4 - done
        assert same_weights(resumed, unbroken)


@pytest.mark.parametrize(
    "change", [{"schedule": replace(SHORT, seed=5)}, {"taught": -Y, "held_out": -Y}]
)
def test_a_checkpoint_of_another_run_is_ignored(change):
    saved = []
    fit(line(), on_checkpoint=saved.append)
    fresh, resumed = line(), line()
    fit(fresh, **change)
    fit(resumed, resume=saved[-1], **change)
    assert same_weights(fresh, resumed)


def test_fine_tuning_that_only_harms_stops_early_and_changes_nothing():
    network = line()
    fit(network)
    before = save_weights(network).to_bytes()
    report = fit(network, replace(SHORT, steps=1000, patience=2), taught=-Y)
    assert (report.stopped_by, report.steps, report.best.step) == ("patience", 20, 0)
    assert save_weights(network).to_bytes() == before


def test_the_time_budget_counts_time_spent_before_a_resume():
    saved = []
    fit(line(), on_checkpoint=saved.append, clock=itertools.count().__next__)
    budget = replace(SHORT, seconds=3)
    report = fit(line(), budget, resume=saved[1], clock=itertools.count(100).__next__)
    assert (report.stopped_by, report.steps) == ("time", 30)
    with pytest.raises(ValueError, match="needs a clock"):
        fit(line(), budget)


def test_a_gradient_that_is_not_finite_spoils_no_weight():
    poisoned = Y.clone()
    poisoned[0] = 3e38
    network = line()
    report = fit(network, taught=poisoned)
    assert report.best.step == 40
    assert network.weight.isfinite().all()


def test_each_epoch_is_announced_and_shown_as_progress(monkeypatch):
    starts, reports = [], []
    monkeypatch.setattr("oceancast.progress.report", lambda *report: reports.append(report))
    fit(line(), before_epoch=lambda network, step: starts.append(step), name="line")
    assert starts == [0, 10, 20, 30]
    assert reports[:4] == [("Training line", step, 40) for step in (10, 20, 30, 40)]


def test_masked_mse_by_hand():
    forecast = torch.tensor([1.0, 5.0, 3.0], requires_grad=True)
    observed = torch.tensor([0.0, torch.nan, 0.0])
    assert masked_mse(forecast, observed).item() == 5
    assert masked_mse(forecast, observed, torch.tensor([3.0, 9.0, 1.0])).item() == 3
    nothing = masked_mse(forecast, torch.full((3,), torch.nan))
    nothing.backward()
    assert nothing.item() == 0
    assert forecast.grad.tolist() == [0, 0, 0]


def test_predict_is_the_same_in_any_batches():
    network = noisy_network()
    torch.testing.assert_close(predict(network, X, batch_size=7), predict(network, X))
    assert predict(network, X[:0]).shape == (0, 1)


def test_weights_of_another_shape_are_refused():
    with pytest.raises(InputError, match="other inputs"):
        load_weights(nn.Linear(4, 1), save_weights(line()))


def test_seeding_leaves_a_gpu_with_an_unusable_driver_alone(monkeypatch):
    def broken(device):
        raise RuntimeError("The NVIDIA driver on your system is too old")

    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    monkeypatch.setattr(torch.cuda, "get_rng_state", broken)
    with seeded(3):
        assert torch.initial_seed() == 3
