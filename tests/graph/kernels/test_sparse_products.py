import subprocess
import sys

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.profiler import profile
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


@pytest.mark.parametrize("count", [0, 7, 5000])
def test_elementwise_products_equal_gathered_ones(count):
    index, z = torch.randint(900, (2, count)), torch.randn(900, 256, requires_grad=True)
    same_with_gradients(Pairs(index, 900).product(z), z[index[0]] * z[index[1]], z)


def test_many_pairs_of_few_nodes_are_scored_in_bounded_memory():
    z = torch.randn(20, 512)
    index = torch.randint(20, (2, 100_000))
    with profile(profile_memory=True) as trace:
        scores = Pairs(index, 20).cross(z, z)
    assert max(event.self_cpu_memory_usage for event in trace.events()) <= 2**26
    assert_close(scores, (z @ z.T)[index[0], index[1]], atol=1e-3, rtol=1e-4)


def test_sparse_products_neither_warn_nor_leave_a_warning_filter():
    program = """
import warnings, scipy.sparse, torch
warnings.simplefilter("error")
before = list(warnings.filters)
from lp_bench.graph import Pairs
Pairs(torch.tensor([[0], [1]]), 2).dot(torch.ones(2, 3, requires_grad=True)).backward()
assert warnings.filters == before, warnings.filters[0]
"""
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
