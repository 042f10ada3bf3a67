from copy import deepcopy

import torch

from oceancast.models.training.adam import AdamW
from oceancast.models.training.networks import seeded


def test_it_is_torchs_adamw_and_a_skipped_step_leaves_no_trace():
    with seeded(0):
        ours, inputs = torch.nn.Linear(3, 2), torch.randn(5, 8, 3)
    theirs = deepcopy(ours)
    optimiser = AdamW(ours, decay=0.1)
    reference = torch.optim.AdamW(theirs.parameters(), 0.05, weight_decay=0.1)
    for batch in inputs:
        ours(batch * torch.inf).sum().backward()
        optimiser.step(0.05, skip=torch.ones(()))
        for network in (ours, theirs):
            network(batch).square().mean().backward()
        optimiser.step(0.05)
        reference.step()
        reference.zero_grad()
    torch.testing.assert_close(ours.state_dict(), theirs.state_dict())
