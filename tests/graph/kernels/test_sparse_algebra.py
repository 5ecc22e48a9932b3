"""Each operation equals its dense form, both in SciPy on the host and in torch on a GPU."""

import networkx as nx
import pytest
import torch
from graphs import as_networkx, random_graph
from simulated_gpu import GPU, HOST, MEMORY, simulated_gpu

from lp_bench.graph import Csr, Graph
from lp_bench.graph.kernels import sparse_algebra
from lp_bench.graph.kernels.chunks import items_at_once
from lp_bench.graph.kernels.fast_paths import KeySet
from lp_bench.graph.kernels.sparse_algebra import (
    added,
    component_labels,
    entries_at,
    product,
    row_dots,
    sorted_rows,
)


@pytest.fixture(params=[HOST, GPU], ids=str)
def device(request):
    with simulated_gpu():
        yield request.param


def small_integers(rows, columns, density):
    """Their sums are exact, and some cancel."""
    return torch.randint(-2, 3, (rows, columns)).float() * (torch.rand(rows, columns) < density)


def same_entries(first, second):
    parts = [
        (m.pattern.ptr.tolist(), m.pattern.col.tolist(), m.values.tolist()) for m in (first, second)
    ]
    return parts[0] == parts[1]


@pytest.mark.parametrize(("rows", "density"), [(0, 0.5), (4, 0.0), (30, 0.1), (30, 0.9)])
def test_operations_equal_their_dense_forms(device, rows, density):
    a, b = small_integers(rows, 20, density), small_integers(rows, 20, density)
    c = small_integers(20, 25, density)
    first, second, third = (Csr.from_dense(m.to(device)) for m in (a, b, c))
    unsorted = product(first, third)
    assert same_entries(sorted_rows(unsorted), Csr.from_dense(a @ c))
    assert same_entries(added(first, second), Csr.from_dense(a + b))

    u, v = torch.randint(max(rows, 1), (2, 2 * rows))
    columns = torch.randint(25, u.shape)
    found = entries_at(unsorted, u.to(device), columns.to(device))
    assert torch.equal(found.cpu(), (a @ c)[u, columns])
    found = row_dots(first, u.to(device), second, v.to(device))
    assert torch.equal(found.cpu(), (a[u] * b[v]).sum(1))


@pytest.mark.parametrize("terms", [50, 10**6])
def test_a_product_lists_its_entries_in_the_same_order_on_both(monkeypatch, terms):
    monkeypatch.setattr(sparse_algebra, "items_at_once", lambda *_: terms)
    matrix = Csr.from_dense(small_integers(40, 40, 0.15))
    with simulated_gpu():
        there = matrix.to(GPU)
        cubed = product(product(there, there), there)
    assert same_entries(cubed, product(product(matrix, matrix), matrix))


def test_components_equal_those_of_networkx(device):
    order = torch.randperm(300)
    paths = torch.stack([order[:-1], order[1:]])[:, torch.arange(299) != 100]
    for graph in (random_graph(200, 130), Graph.of(300, paths)):
        labels = component_labels(graph.to(device).adjacency).cpu()
        found = {
            frozenset((labels == label).nonzero().flatten().tolist()) for label in labels.unique()
        }
        assert found == set(map(frozenset, nx.connected_components(as_networkx(graph))))


@pytest.mark.parametrize("size", [0, 500])
def test_keys_of_a_large_universe_are_found(device, size):
    keys = torch.randint(2**40, (size,)).unique()
    queries = torch.cat([keys[::2], keys + 1, torch.tensor([0, 2**40])])
    found = KeySet(keys.to(device), 2**41).contains(queries.to(device))
    assert torch.equal(found.cpu(), torch.isin(queries, keys))


def test_a_gpus_chunk_follows_its_memory_and_is_never_smaller_than_a_cpus():
    with simulated_gpu():
        assert items_at_once(HOST, on_cpu=100, bytes_each=1024) == 100
        assert items_at_once(GPU, on_cpu=100, bytes_each=1024) == MEMORY // 16 // 1024
        assert items_at_once(GPU, on_cpu=100, bytes_each=MEMORY) == 100
