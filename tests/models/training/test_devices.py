"""Every network on a GPU, if there is one, and on torch's `meta` device, which has no values."""

from copy import deepcopy
from dataclasses import replace
from datetime import date

import numpy as np
import pytest
import torch
import xarray as xr
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from oceancast.demo.sea import Sea
from oceancast.models import fitting, saving
from oceancast.models.data.inputs import Inputs
from oceancast.models.members.okg_convgru import fitting as okg
from oceancast.models.site.model import SiteModel
from oceancast.models.site.networks import compete
from oceancast.models.training import loop
from oceancast.models.training.checkpoint import Checkpoint
from oceancast.models.training.descent import Descent
from oceancast.models.training.graphs import Graphed
from oceancast.models.training.networks import save_weights
from oceancast.models.training.rounds import QUICK
from support.coasts import coast
from support.weather import windy_sea

needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no GPU")
every_network = pytest.mark.parametrize(
    "name",
    [
        "gru-ekan",
        "kd4sp",
        "weather",
        "okg-convgru 1 of 1",
        "okg-convgru's cell head",
        "gru-ekan at the loggers",
        "kd4sp at the loggers",
    ],
)


def daily():
    sea, weather = windy_sea()
    return Inputs(sea, weather=weather), "sst"


def monthly():
    record = Sea((0, 0, 0.5, 0.5), date(2016, 1, 1), date(2021, 1, 1)).colour()
    return Inputs(record[["chlor_a", "sst"]]), "chlor_a"


@pytest.fixture(scope="module")
def calls():
    """What each network first gives to the training loop, by name. None is trained."""
    seen = {}

    def note(*arguments, name, before_epoch=None, **_):
        seen.setdefault(name, (*arguments, before_epoch))

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(loop, "train", note)
        patch.setattr(okg, "train", note)
        for chain in (daily, monthly):
            fitting.train(*chain(), effort=QUICK, horizon=5)
        compete(SiteModel(coast(years=3)), 1001)
    return seen


def trained(call, **options):
    network, loss, batches, validate, schedule, before_epoch = call
    network, saved = deepcopy(network), []
    schedule = replace(schedule, steps=36, validate_every=12)
    options |= {"before_epoch": before_epoch, "on_checkpoint": saved.append}
    loop.train(network, loss, batches, validate, schedule, **options)
    return network, saved


class NothingFromTheHost(TorchDispatchMode):
    """The `meta` device refuses to be read. This refuses what a replay could not send to it."""

    def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
        tensors = [x for x in tree_leaves([args, kwargs]) if isinstance(x, torch.Tensor)]
        assert all(tensor.is_meta or not tensor.ndim for tensor in tensors), operation
        if operation is torch.ops.aten._fused_adamw_.tensor_lr:
            return None  # it works in place, and GPU hosts' older torch cannot run it on `meta`
        return operation(*args, **kwargs or {})


@every_network
def test_a_training_step_stays_on_the_device(calls, name):
    network, loss, batches, *_ = calls[name]
    network = deepcopy(network).to("meta").train()
    batch = [tensor.to("meta") for tensor in batches(1, np.random.default_rng(0))]
    descent = Descent(network, loss, decay=0.1)
    with NothingFromTheHost():
        descent.step(*batch)
    assert descent.skipped.is_meta


@needs_gpu
@every_network
def test_replayed_steps_are_the_eager_ones(calls, name, monkeypatch):
    _, replayed = trained(calls[name])
    monkeypatch.setattr(Graphed, "__call__", Graphed.eagerly)
    _, eager = trained(calls[name])
    assert replayed[-1].to_bytes() == eager[-1].to_bytes() != eager[0].to_bytes()


@needs_gpu
@every_network
def test_a_gpu_resumes_to_the_same_weights_and_a_cpu_can_take_over(calls, name, monkeypatch):
    unbroken, saved = trained(calls[name])
    resumed, later = trained(calls[name], resume=Checkpoint.from_bytes(saved[0].to_bytes()))
    assert [x.to_bytes() for x in later] == [x.to_bytes() for x in saved[1:]]
    assert save_weights(resumed).to_bytes() == save_weights(unbroken).to_bytes()
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    assert len(trained(calls[name], resume=saved[0])[1]) == 2


@needs_gpu
@pytest.mark.parametrize("chain", [daily, monthly])
def test_a_model_from_a_gpu_forecasts_alike_on_a_cpu(chain, monkeypatch):
    inputs, target = chain()
    model = fitting.train(inputs, target, effort=QUICK)
    on_gpu = model.forecast(inputs)
    parts = saving.save_weights(model), saving.save_calibration(model.calibration)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    loaded = saving.load(*(Checkpoint.from_bytes(part.to_bytes()) for part in parts))
    xr.testing.assert_allclose(loaded.forecast(inputs), on_gpu, rtol=1e-4, atol=1e-4)
