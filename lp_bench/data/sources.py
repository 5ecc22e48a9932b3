"""Datasets in the formats of the two papers, and PyG's dataset classes."""

import inspect
from pathlib import Path
from typing import Any

import numpy as np
import scipy.io
import scipy.sparse
import torch
from filelock import FileLock

from lp_bench.data.dataset import Dataset, as_features, from_pyg
from lp_bench.data.download import Counts, obtain
from lp_bench.data.merging import UNDIRECTED_BENCHMARK, is_mirrored, refuse_direction
from lp_bench.errors import LPBenchError, require
from lp_bench.graph import Features, Graph, Shape
from lp_bench.storage.cache import cache_folder
from lp_bench.storage.tensors import Tensors, digest


def npz(
    url: str,
    nodes: int,
    edges: int,
    features: int,
    sha256: str | None = None,
    directed: bool = False,
) -> Dataset:
    """Bojchevski's and Shchur's format. Features are binarised, as in PyG and both papers.

    `edges` counts undirected links, whether the graph is then `directed` or not.
    """
    found = obtain(url, _read_npz, {"nodes": nodes, "edges": edges, "features": features}, sha256)
    return _dataset(found, Shape(nodes, features, directed=directed))


def mat(
    url: str, nodes: int, edges: int, sha256: str | None = None, directed: bool = False
) -> Dataset:
    """A MATLAB file with the adjacency matrix under `net`."""
    found = obtain(url, _read_mat, {"nodes": nodes, "edges": edges, "features": 0}, sha256)
    return _dataset(found, Shape(nodes, 0, directed=directed))


def _dataset(found: Tensors, shape: Shape) -> Dataset:
    if "directed_edges" not in found:
        refuse_direction(shape.directed, UNDIRECTED_BENCHMARK)
    if shape.directed:
        found = found | {"edges": found["directed_edges"]}
    return Dataset(Graph.from_tensors(found, shape))


def _read_npz(path: Path) -> tuple[Tensors, Counts]:
    with np.load(path) as file:
        adjacency = _stored_matrix(file, "adj")
        attributes = _stored_matrix(file, "attr")
    return _contents(adjacency, as_features(attributes > 0))


def _stored_matrix(file: Any, name: str) -> scipy.sparse.csr_array:
    parts = (file[f"{name}_data"], file[f"{name}_indices"], file[f"{name}_indptr"])
    matrix = scipy.sparse.csr_array(parts, shape=tuple(file[f"{name}_shape"]))
    matrix.check_format()
    return matrix


def _read_mat(path: Path) -> tuple[Tensors, Counts]:
    return _contents(scipy.io.loadmat(path, appendmat=False, spmatrix=False)["net"], None)


def _contents(adjacency: Any, features: Features | None) -> tuple[Tensors, Counts]:
    edges = torch.from_numpy(np.stack(adjacency.nonzero())).long()
    graph = Graph.of(int(adjacency.shape[0]), edges, features=features)
    counts = {
        "nodes": graph.num_nodes,
        "edges": graph.num_edges,
        "features": graph.shape.num_features,
    }
    found = graph.tensors()
    if not is_mirrored(graph.num_nodes, edges, None):
        found["directed_edges"] = Graph.of(graph.num_nodes, edges, directed=True).edges.int()
    return found, counts


def pyg(cls: str, args: dict[str, Any], index: int = 0, directed: bool | None = None) -> Dataset:
    """Graph `index` of `torch_geometric.datasets.<cls>(**args)`."""
    from torch_geometric import datasets  # It is slow to import.

    require(
        cls in datasets.__all__,
        f"Unknown dataset.cls '{cls}': name a class of torch_geometric.datasets, such as Planetoid.",
    )
    root = cache_folder() / "pyg" / f"{cls}-{digest(args)}"
    root.parent.mkdir(parents=True, exist_ok=True)
    dataset_class = getattr(datasets, cls)
    if "root" in inspect.signature(dataset_class).parameters:
        args = {"root": str(root), **args}
    try:
        with FileLock(f"{root}.lock"), torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(0)  # Some classes generate a random graph.
            data = dataset_class(**args)[index]
    except Exception as error:  # PyG's classes raise anything from AssertionError to aiohttp's.
        raise LPBenchError(
            f"PyG's {cls} failed: {error!r}.\nCheck +dataset.args.NAME=VALUE and the connection. "
            "PyG ignores LP_BENCH_MIRROR; +dataset.args.root=DIR uses files you already have."
        ) from error
    return from_pyg(data, directed)
