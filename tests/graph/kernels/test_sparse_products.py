import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.testing import assert_close

from lp_bench.graph import Csr, Pairs


def same_with_gradients(ours, theirs, *inputs, tolerance=1e-4):
    weights = torch.randn_like(theirs)
    assert_close(ours, theirs, atol=tolerance, rtol=tolerance)
    grads = (torch.autograd.grad((out * weights).sum(), inputs) for out in (ours, theirs))
    assert_close(*grads, atol=tolerance, rtol=tolerance)


@pytest.mark.parametrize("shape", [(7, 5), (5000, 20), (3, 900)])
def test_sparse_product_equals_dense(shape):
    matrix = torch.rand(shape) * (torch.rand(shape) < 0.3)
    weight = torch.randn(shape[1], 6, requires_grad=True)
    same_with_gradients(
        Csr.from_scipy(matrix.numpy()) @ weight, matrix @ weight, weight, tolerance=1e-3
    )


@given(st.integers(1, 12), st.integers(1, 200))
def test_pair_scores_equal_gathered_products(nodes, count):
    index, z = torch.randint(nodes, (2, count)), torch.randn(nodes, 5, requires_grad=True)
    same_with_gradients(Pairs(index, nodes).dot(z), (z[index[0]] * z[index[1]]).sum(1), z)
