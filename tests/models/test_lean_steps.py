"""The quick forms of Adam and of a module behave as the plain ones do."""

import pytest
import torch
from torch import nn

from lp_bench.models.fast_paths import LeanAdam, LeanModule


def trained(make_optimizer):
    torch.manual_seed(0)
    always, sometimes = nn.Linear(3, 3), nn.Linear(3, 3)
    groups = [{"params": always.parameters()}, {"params": sometimes.parameters(), "lr": 0.3}]
    optimizer = make_optimizer(groups, lr=0.1, weight_decay=0.01)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, [0.1, 0.3], total_steps=8)

    def closure(layers):
        optimizer.zero_grad()
        layers(torch.randn(5, 3)).square().sum().backward()

    for step in range(8):
        layers = nn.Sequential(always, sometimes) if step in (2, 3, 6) else always
        optimizer.step(lambda layers=layers: closure(layers))
        schedule.step()
    return [always.state_dict(), sometimes.state_dict(), optimizer.state_dict()["state"]]


def test_lean_adam_equals_torchs_bit_for_bit():
    plain = trained(lambda groups, **settings: torch.optim.Adam(groups, fused=True, **settings))
    torch.testing.assert_close(trained(LeanAdam), plain, rtol=0, atol=0)


def test_a_lean_module_still_registers_and_guards_its_layers():
    module = LeanModule()
    module.layer = None
    module.layer = nn.Linear(2, 2)
    assert len(list(module.parameters())) == 2
    with pytest.raises(TypeError):
        module.layer = "text"
    module.layer = None
    assert not list(module.parameters())
