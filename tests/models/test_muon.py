import pytest
import torch

from dsa_core.models.predictors.network.muon import Muon


@pytest.mark.parametrize("shape", [(8, 20), (20, 8)])
def test_it_moves_as_pytorchs_does(shape):
    torch.manual_seed(0)
    start = torch.randn(shape)
    ours, theirs = (torch.nn.Parameter(start.clone()) for _ in range(2))
    optimisers = (
        Muon([ours], 0.01, 0.1),
        torch.optim.Muon([theirs], 0.01, 0.1, adjust_lr_fn="match_rms_adamw"),
    )
    for gradient in torch.randn(6, *shape):
        ours.grad, theirs.grad = gradient.clone(), gradient.clone()
        for optimiser in optimisers:
            optimiser.step()
    assert (ours - theirs).norm() < 0.05 * (theirs - start).norm()
