import pytest
import torch
from sklearn.preprocessing import normalize
from torch.testing import assert_close

from lp_bench.graph import Csr
from lp_bench.graph.features import normalized


@pytest.mark.parametrize("norm", ["l1", "l2"])
def test_normalisation_keeps_signs_and_zero_rows(norm):
    x = torch.tensor([[0.1, -0.2, 0], [0, 0, 0]])
    wanted = x / torch.tensor([[0.3 if norm == "l1" else 0.05**0.5], [1]])
    assert_close(normalized(x, norm), wanted)
    assert_close(normalized(Csr.from_scipy(x.numpy()), norm).to_dense(), wanted)


@pytest.mark.parametrize("norm", ["l1", "l2"])
@pytest.mark.parametrize("scale", [1e-42, 1e-30, 1e-13, 1e-9, 1e9, 1e30, 3e38])
def test_each_row_gets_unit_length_whatever_its_scale(norm, scale):
    x = torch.tensor([[scale, -scale, 0, scale], [0, 0, 0, 0], [1, 2, 2, 0]])
    wanted = torch.from_numpy(normalize(x.double().numpy() * 1e60, norm)).float()
    assert_close(normalized(x, norm), wanted)
    assert_close(normalized(Csr.from_scipy(x.numpy()), norm).to_dense(), wanted)
