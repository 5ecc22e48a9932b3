"""Reading one dataset's folder of HeaRT's archive."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from lp_bench.data.dataset import Dataset, Official, as_features
from lp_bench.data.download import UNREADABLE, short_reason
from lp_bench.data.ogb import load_arrays
from lp_bench.errors import LPBenchError, require
from lp_bench.graph import Features, Graph


def read_folder(files: str, named: Dataset) -> Dataset:
    """The folder's edges, negatives and features, on the nodes of the dataset that was `named`."""
    folder = Path(files).expanduser()
    pairs = {"train": _read_rows(folder / "train_pos.txt")}
    for stage in ("valid", "test"):
        rows = _read_rows(folder / f"{stage}_pos.txt")
        proper = rows[0] != rows[1]
        pairs[stage] = rows[:, proper]
        pairs[f"{stage}_negatives"] = _read_negatives(folder / f"heart_{stage}_samples.npy", proper)
    features = named.graph.features
    if (folder / "gnn_feature").exists():
        features = _read_features(folder / "gnn_feature")

    num_nodes = named.graph.num_nodes
    nodes = torch.cat([part.flatten() for part in pairs.values()])
    nodes_fit = 0 <= nodes.min() <= nodes.max() < num_nodes
    features_fit = features is None or features.shape[0] == num_nodes
    require(
        nodes_fit and features_fit,
        f"{folder} is not a split of this dataset, which has {num_nodes:,} nodes: "
        "set dataset= to the graph that the folder holds.",
    )
    train = Graph.of(num_nodes, pairs.pop("train"), features=features)
    graph = train.with_edges(torch.cat([train.edges, pairs["valid"], pairs["test"]], dim=1))
    return Dataset(graph, official=Official(train, pairs, "mrr"))


def _read_rows(path: Path) -> Tensor:
    """The [2, R] pairs of a text file."""
    with _reading(path):
        return torch.from_numpy(np.loadtxt(path, dtype=np.int64, ndmin=2, usecols=(0, 1))).T


def _read_negatives(path: Path, proper: Tensor) -> Tensor:
    """[2, P, K] negatives for the P rows that are `proper`, which means no self-loop."""
    with _reading(path):
        samples = torch.from_numpy(np.load(path).astype(np.int64))
        if len(samples) == len(proper):  # The file may have rows for the self-loops too.
            samples = samples[proper]
        num_positives = int(proper.sum())
        if samples.dim() != 3 or len(samples) != num_positives or samples.shape[2] != 2:
            raise ValueError(f"its shape is not [{num_positives}, K, 2]")
        return samples.permute(2, 0, 1)


def _read_features(path: Path) -> Features:
    with _reading(path):
        return as_features(np.asarray(load_arrays(path.read_bytes())["entity_embedding"]))


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except UNREADABLE as error:
        raise LPBenchError(
            f"Cannot read {path}: {short_reason(error)}. "
            "split.files must be one dataset's folder of HeaRT's archive."
        ) from error
