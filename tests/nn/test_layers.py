import pytest
import torch
from torch.profiler import profile
from torch.testing import assert_close

from lp_bench.nn.layers import Dropout, Linear


@pytest.mark.parametrize("rows", [5, 1024, 2707])
def test_linear_equals_torch(rows):
    layer, x = Linear(128, 160), torch.randn(rows, 128, requires_grad=True)
    upstream = torch.randn(rows, 160)
    results = [
        (out, *torch.autograd.grad(out, [x, layer.weight, layer.bias], upstream))
        for out in (layer(x), x @ layer.weight + layer.bias)
    ]
    assert_close(*results, atol=1e-3, rtol=1e-3)


def test_dropout_keeps_the_mean_and_rests_in_evaluation():
    drop, x = Dropout(0.3), torch.ones(300, 333)
    assert (drop(x) == 0).float().mean() == pytest.approx(0.3, abs=0.01)
    assert drop(x).mean() == pytest.approx(1, abs=0.01)
    assert drop.eval()(x) is x


@pytest.mark.parametrize("onednn", [False, True])
def test_linear_is_a_convolution_only_where_onednn_runs_it(onednn, monkeypatch):
    monkeypatch.setattr(torch.backends.mkldnn, "is_available", lambda: onednn)
    with profile() as trace:
        Linear(128, 160)(torch.randn(1024, 128))
    assert any("conv" in event.name for event in trace.events()) == onednn
