"""The graph in a run folder: all known edges, the features, the names and their preparation."""

import json
from pathlib import Path

import torch

from lp_bench.data.dataset import Dataset
from lp_bench.errors import LPBenchError
from lp_bench.graph import Csr, Graph, Shape
from lp_bench.storage.tensors import load_tensors, save_tensors


def save_dataset(path: Path, dataset: Dataset) -> None:
    # The names go into a tensor, as safetensors limits the size of its header.
    text = json.dumps({"names": dataset.names, "preparation": dataset.preparation}).encode()
    tensors = dataset.graph.tensors() | {
        "text": torch.frombuffer(bytearray(text), dtype=torch.uint8)
    }
    save_tensors(path, tensors, {"shape": dataset.graph.shape, "left": dataset.graph.left})


def load_dataset(path: Path) -> Dataset:
    tensors, header = load_tensors(path)
    try:
        graph = Graph.from_tensors(tensors, Shape(*header["shape"]), header["left"])
        if isinstance(graph.features, Csr):
            graph.features.to_scipy().check_format()
        if not 0 <= graph.edges.min() <= graph.edges.max() < graph.num_nodes:
            raise ValueError("edges out of range")
        text = json.loads(tensors["text"].numpy().tobytes())
        return Dataset(graph, text["names"], preparation=text["preparation"])
    except (KeyError, TypeError, ValueError) as error:
        raise LPBenchError(f"{path} does not hold a graph: restore it or train again.") from error
