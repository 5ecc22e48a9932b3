"""Large feature files stay on disk, from reading them to serving the run."""

import resource
import sys
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import psutil
import pytest
import safetensors.numpy
import torch
from graphs import communities

import lp_bench
from lp_bench.data.files.edges import load
from lp_bench.data.saving import load_dataset, save_dataset
from lp_bench.errors import LPBenchError
from lp_bench.graph import Csr
from lp_bench.graph.on_disk import MANY_EDGES, on_disk_if_huge
from lp_bench.storage.arrays import MAPPED_BYTES, read_arrays, save_arrays
from lp_bench.storage.formats import CACHE
from lp_bench.storage.mapped import stacked

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="It reads Linux's list of maps.")
PAIRS = [(0, 1), (1, 2), (2, 3), (0, 2)]
ROWS = 1024
WIDTH = MAPPED_BYTES // 4 // ROWS


def lies_in_a_file(tensor):
    for region in psutil.Process().memory_maps(grouped=False):
        start, stop = (int(address, 16) for address in region.addr.split("-"))
        if start <= tensor.data_ptr() < stop:
            return region.path.startswith("/")
    return False


@pytest.fixture
def small_limits(monkeypatch):
    for module in ("storage.arrays", "storage.mapped", "data.mapped_features"):
        monkeypatch.setattr(f"lp_bench.{module}.MAPPED_BYTES", 2000)
    monkeypatch.setattr("lp_bench.storage.mapped._BLOCK_CELLS", 500)
    monkeypatch.setattr("lp_bench.graph.on_disk.MANY_EDGES", 100)


@contextmanager
def files_limited_to(size):
    soft, hard = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, hard))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, (soft, hard))


@pytest.mark.parametrize("width", [WIDTH - 1, WIDTH])
def test_features_stay_on_disk_from_the_shipped_size_on(width):
    x = np.random.default_rng(0).random((ROWS, width), dtype=np.float32)
    np.save("x.npy", x)
    dataset = load(PAIRS, "x.npy")
    save_dataset(Path("graph"), dataset)
    for graph in (dataset.graph, load_dataset(Path("graph")).graph):
        assert lies_in_a_file(graph.features) == (width == WIDTH)
        assert np.array_equal(graph.features.numpy(), x)


@pytest.mark.parametrize("edges", [MANY_EDGES - 1, MANY_EDGES])
def test_a_graphs_arrays_go_to_disk_from_the_shipped_size_on(edges):
    array = on_disk_if_huge(torch.arange(6).view(2, 3), edges)
    assert array.tolist() == [[0, 1, 2], [3, 4, 5]]
    assert lies_in_a_file(array) == (edges == MANY_EDGES)


@pytest.mark.parametrize("form", ["float16", "float64", ">f4", "int8", "fortran", "sparse"])
@pytest.mark.parametrize("bipartite", [False, True])
def test_any_mapped_array_gives_the_features_of_one_in_memory(form, bipartite, small_limits):
    x = np.random.default_rng(0).integers(1, 9, (100, 30)).astype(np.float32)
    if form == "sparse":
        x *= x > 7
    elif form == "fortran":
        x = np.asfortranarray(x)
    else:
        x = x.astype(form)
    np.save("x.npy", x)
    pairs = [("a", "7"), ("b", "3")] if bipartite else PAIRS
    features = load(pairs, "x.npy").graph.features
    assert isinstance(features, Csr) if form == "sparse" else lies_in_a_file(features)
    assert torch.equal(features.to_dense(), load(pairs, x).graph.features.to_dense())


def test_a_value_that_is_not_finite_is_found_in_its_row(small_limits):
    x = np.ones((100, 30))
    x[77, 4] = 1e300
    np.save("x.npy", x)
    with pytest.raises(LPBenchError, match="Row 77 "):
        load(PAIRS, "x.npy")


@pytest.fixture
def inputs():
    graph = communities()
    np.save("edges.npy", graph.edges.int().numpy())
    np.save("x.npy", graph.features.to_dense().numpy() + 0.1)


def job(model, **settings):
    settings |= {"sampling": {"fanout": [4, 3]}, "trainer": {"max_epochs": 1}}
    return lp_bench.train(
        model, "edges.npy", features="x.npy", metrics=["auc"], beside=[], **settings
    )


@pytest.mark.parametrize(("model", "split"), [("sage", "random"), ("sgcn", "production")])
def test_a_job_on_disk_gives_the_result_of_one_in_memory(model, split, inputs, request):
    in_memory = job(model, split=split, out="memory")
    expected = lp_bench.load(in_memory).with_edges([("new", "3")]).top_k(["new", "5"])
    request.getfixturevalue("small_limits")
    on_disk = job(model, split=split, out="disk")
    assert on_disk["graph"] == in_memory["graph"]
    assert on_disk.valid_score == pytest.approx(in_memory.valid_score, abs=1e-3)
    predictor = lp_bench.load(on_disk)
    assert lies_in_a_file(predictor.graph.edges)
    assert lies_in_a_file(predictor.model.encode(predictor.graph))
    grown = predictor.with_edges([("new", "3")])
    assert lies_in_a_file(grown.graph.features)
    assert np.allclose(grown.top_k(["new", "5"])["score"], expected["score"], atol=1e-3)
    assert not [path for path in Path("cache").rglob("*") if path.is_file()]


def test_a_full_disk_under_propagated_features_is_explained(inputs, small_limits):
    with files_limited_to(10_000), pytest.raises(LPBenchError, match=r"make room.*LP_BENCH_DATA"):
        job("sgcn")


def test_a_table_is_whole_on_either_side_of_the_shipped_size():
    for rows in (ROWS - 1, ROWS):
        blocks = (torch.full((1, WIDTH), float(row)) for row in range(rows))
        table = stacked(blocks, rows)
        assert table[:, -1].tolist() == list(range(rows))
        assert lies_in_a_file(table) == (rows == ROWS)


def test_saved_arrays_are_plain_safetensors_and_mapped_ones_are_checked(small_limits):
    arrays = {
        "flags": np.array([True, False, True]),
        "columns": np.arange(3000, dtype=np.int32).reshape(3, -1).T,
        "scalar": np.array(2.5),
        "none": np.zeros((0, 4), dtype=np.float16),
    }
    path = Path("arrays")
    save_arrays(path, arrays, {}, CACHE)
    for found in (safetensors.numpy.load_file(path), read_arrays(path, CACHE)[0]):
        for name, array in arrays.items():
            np.testing.assert_array_equal(found[name], array, strict=True)
    content = bytearray(path.read_bytes())
    content[-100] ^= 1
    path.write_bytes(content)
    with pytest.raises(LPBenchError, match="damaged"):
        read_arrays(path, CACHE)
