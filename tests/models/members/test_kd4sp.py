from dataclasses import replace

import pytest
import torch
from torch import nn

from oceancast.models.members.kd4sp import KD4SP, MARGIN, PUBLISHED, Architecture, Dice
from oceancast.models.members.recurrence import GatedRecurrence
from oceancast.models.training.networks import seeded


@pytest.fixture(autouse=True)
def fixed_random_numbers():
    with seeded(0):
        yield


def test_without_attention_the_layer_is_torchs_gru():
    ours, theirs = GatedRecurrence(3, 4), nn.GRU(3, 4)

    def reordered(weights):
        update, reset, candidate = weights.detach().chunk(3)
        return torch.cat([reset, -update, candidate])  # torch's z is 1 - u

    theirs.load_state_dict(
        {
            "weight_ih_l0": reordered(ours.input.weight),
            "bias_ih_l0": reordered(ours.input.bias),
            "weight_hh_l0": reordered(ours.recurrent.T),
            "bias_hh_l0": torch.zeros(12),
        }
    )
    sequence = torch.randn(6, 2, 3)
    torch.testing.assert_close(ours(sequence), theirs(sequence)[0])
    torch.testing.assert_close(ours(sequence, torch.ones(6, 2, 1)), ours(sequence))


def test_steps_that_get_no_attention_leave_the_state_alone():
    layer, sequence, attention = GatedRecurrence(3, 4), torch.randn(6, 2, 3), torch.zeros(6, 2, 1)
    attention[2] = 0.5
    torch.testing.assert_close(layer(sequence, attention)[-1], layer(sequence[2:3])[0] / 2)


def test_dice_by_hand():
    dice = Dice(1)
    nn.init.constant_(dice.alpha, 0.25)
    p = torch.sigmoid(torch.tensor([[-1.0], [1.0]]))
    x = torch.tensor([[2.0], [6.0]])
    torch.testing.assert_close(dice(x), x * p + 0.25 * x * (1 - p))


def test_graph_loss_vanishes_only_where_head_plus_relation_is_tail():
    network = KD4SP(1, 1, architecture=Architecture(size=16))
    entities = 10 * torch.randn(20, 200, 16)
    translations = network.projection(entities.roll(-1, 0) - entities)
    assert network.graph_loss(entities, translations) < 0.01
    assert network.graph_loss(entities, translations.roll(1, 0)) > MARGIN
    assert network.graph_loss(0 * entities, 0 * translations) == MARGIN  # shrinking does not pay


def test_every_weight_of_the_published_network_learns():
    network = KD4SP(3, 5, architecture=PUBLISHED)
    forecast, auxiliary = network.forward_with_auxiliary(torch.randn(8, 7, 3))
    (forecast.square().mean() + auxiliary).backward()
    idle = {name for name, weight in network.named_parameters() if not weight.grad.any()}
    assert idle <= {"attention.0.bias"}  # a softmax ignores what is added to every step


@pytest.mark.parametrize("steps", [1, 7, 9])
@pytest.mark.parametrize("change", [{}, {"evolution": False}, {"auxiliary_weight": 0}])
def test_an_untrained_network_corrects_nothing(steps, change):
    network = KD4SP(3, 5, context=2, architecture=replace(Architecture(), **change))
    forecast, auxiliary = network.forward_with_auxiliary(torch.randn(4, steps, 3), torch.ones(4, 2))
    assert torch.equal(forecast, torch.zeros(4, 5))
    assert (auxiliary > 0) == (steps > 1 and "auxiliary_weight" not in change)


def test_a_forecast_depends_on_its_own_history_alone():
    network, history = (
        KD4SP(3, 5, architecture=replace(PUBLISHED, patch=3)).eval(),
        torch.randn(4, 7, 3),
    )
    torch.testing.assert_close(network(history)[:1], network(history[:1]))
