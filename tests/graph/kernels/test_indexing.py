import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.testing import assert_close

from lp_bench.graph.kernels.fast_paths import KeySet
from lp_bench.graph.kernels.indexing import grouped, grouped_by_sorting, spans, top_k


@pytest.mark.parametrize("group", [grouped, grouped_by_sorting])
@given(st.integers(0, 3000), st.integers(1, 60))
def test_grouping_is_a_stable_sort(group, length, groups):
    keys, items, values = torch.randint(groups, (length,)), torch.arange(length), torch.rand(length)
    starts, order, moved = group(keys, groups, items, values)
    assert order.tolist() == np.argsort(keys.numpy(), kind="stable").tolist()
    assert torch.equal(moved, values[order])
    assert starts.tolist() == [int((keys < key).sum()) for key in range(groups + 1)]


@given(st.lists(st.integers(0, 40), max_size=50), st.integers(1, 60))
def test_spans_cover_everything_within_the_budget(costs, budget):
    runs = [costs[span] for span in spans(torch.tensor(costs, dtype=torch.int32), budget)]
    assert [cost for run in runs for cost in run] == costs
    assert all(run and sum(run[1:]) <= budget for run in runs)


@pytest.mark.parametrize("universe", [5000, 2**50])
def test_key_set_is_exact(universe):
    keys = torch.randint(universe, (2000,)).unique()
    queries = torch.cat([keys, torch.randint(universe, (50_000,))])
    assert torch.equal(KeySet(keys, universe).contains(queries), torch.isin(queries, keys))


@given(st.integers(1, 3000), st.integers(1, 30), st.booleans())
def test_top_k_equals_torch(length, k, transposed):
    table = torch.randn(length, 4).T if transposed else torch.randn(4, length)
    assert_close(tuple(top_k(table, min(k, length))), tuple(table.topk(min(k, length))))


@pytest.mark.parametrize("key", [-1, 3])
def test_a_key_outside_the_groups_is_an_error_and_writes_nowhere(key):
    with pytest.raises(IndexError):
        grouped(torch.tensor([0, key]), 3, torch.arange(2), torch.ones(2))
