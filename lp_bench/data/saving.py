"""The graph in a run folder: all known edges, the features, the names and their preparation."""

import io
import json
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from lp_bench.data.dataset import Dataset
from lp_bench.data.layout import Layout
from lp_bench.errors import LPBenchError
from lp_bench.graph import Csr, Graph, Shape
from lp_bench.graph.on_disk import on_disk_if_huge
from lp_bench.storage.formats import GRAPH
from lp_bench.storage.tensors import load_tensors, save_tensors


def save_dataset(path: Path, dataset: Dataset) -> None:
    """Write what `predict` and `export` need of a dataset. Its split is left out."""
    graph = dataset.graph
    tensors = graph.tensors()
    # The names go into a tensor, as safetensors limits the size of its header.
    described: dict[str, Any] = {
        "names": dataset.names,
        "preparation": dataset.preparation,
        "ends": dataset.ends,
    }
    described["layout"] = None if dataset.layout is None else asdict(dataset.layout)
    text = json.dumps(described)
    tensors["text"] = _as_tensor(text.encode())
    if dataset.node_columns is not None:
        tensors["node_columns"] = _as_tensor(dataset.node_columns.to_parquet())
    save_tensors(path, tensors, {"shape": graph.shape, "left": graph.space.left}, GRAPH)


def _as_tensor(content: bytes) -> Tensor:
    return torch.frombuffer(bytearray(content), dtype=torch.uint8)


def load_dataset(path: Path) -> Dataset:
    """Read what `save_dataset` wrote. Format 1 only lacks direction, history, repeats and layout."""
    tensors, header = load_tensors(path, GRAPH, mapped=("x", "edges"))
    try:
        graph = Graph.from_tensors(tensors, Shape(*header["shape"]), header["left"])
        graph = replace(graph, edges=on_disk_if_huge(graph.edges, graph.num_edges))
        _check_bounds(graph)
        text = json.loads(tensors["text"].numpy().tobytes())
        node_columns = None
        if "node_columns" in tensors:
            import pandas as pd  # It is slow to import, and a benchmark has no use for it.

            node_columns = pd.read_parquet(io.BytesIO(tensors["node_columns"].numpy().tobytes()))
        return Dataset(
            graph,
            text["names"],
            preparation=text["preparation"],
            ends=text.get("ends"),
            node_columns=node_columns,
            layout=Layout(**text["layout"]) if text.get("layout") else None,
        )
    except (KeyError, TypeError, ValueError, RuntimeError) as error:
        raise LPBenchError(f"{path} does not hold a graph: restore it or train again.") from error


def _check_bounds(graph: Graph) -> None:
    """The sparse kernels trust their indices, so those from a file are checked first."""
    if isinstance(graph.features, Csr):
        graph.features.to_scipy().check_format()
    if not 0 <= graph.edges.min() <= graph.edges.max() < graph.num_nodes:
        raise ValueError("edges out of range")
    if graph.history is not None:
        pairs = graph.history.pairs
        if not 0 <= pairs.min() <= pairs.max() < graph.num_nodes:
            raise ValueError("rows out of range")
