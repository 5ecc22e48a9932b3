"""Reading one dataset's folder of HeaRT's archive.

The folders of Cora, CiteSeer and PubMed hold a whole split. Those of OGB's graphs hold only the
negatives for OGB's own split and, for ogbl-ppa, which of its held-out edges are scored.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from lp_bench.data.dataset import Dataset, Official, as_features
from lp_bench.data.download import UNREADABLE, short_reason
from lp_bench.data.ogb import load_arrays
from lp_bench.data.splits.official import three_way_split
from lp_bench.errors import LPBenchError, require
from lp_bench.graph import Features, Graph

STAGES = ("valid", "test")


def read_folder(files: str, named: Dataset) -> Dataset:
    """The dataset that was `named`, with the folder's split as its official one.

    Where only some of a stage's edges have negatives, `Official.pairs` has their [P] places among
    the stage's edges as `valid_scored` and `test_scored`.
    """
    folder = Path(files).expanduser()
    official = three_way_split(named)
    if official is None or (folder / "train_pos.txt").exists():
        return _read_whole_split(folder, named)
    pairs = dict(official.pairs)
    has_subset = any((folder / f"{stage}_samples_index.pt").exists() for stage in STAGES)
    for stage in STAGES:
        positives = pairs[stage]
        if has_subset:
            scored = _read_places(folder / f"{stage}_samples_index.pt", positives.shape[1])
            pairs[f"{stage}_scored"] = scored
            positives = positives[:, scored]
        path = folder / f"heart_{stage}_samples.npy"
        pairs[f"{stage}_negatives"] = _read_negatives_of(path, positives, named.graph.num_nodes)
    return replace(named, official=replace(official, pairs=pairs))


def _read_places(path: Path, num_edges: int) -> Tensor:
    """[P] places among a stage's edges, in the order of the rows of its negatives."""
    with _reading(path):
        places = np.asarray(load_arrays(path.read_bytes()))
        if places.ndim != 1 or not _are_numbers_below(places, num_edges):
            raise ValueError(f"it is no list of places among {num_edges:,} held-out edges")
        return torch.tensor(places, dtype=torch.int64)


def _read_negatives_of(path: Path, positives: Tensor, num_nodes: int) -> Tensor:
    """[2, P, K] negatives, whose rows must belong to the [2, P] `positives` in their order."""
    num_positives = positives.shape[1]
    with _reading(path):
        samples = np.load(path, mmap_mode="r")  # As stored, they take twice the memory.
        _check_shape(samples, num_positives)
        if not _are_numbers_below(samples, num_nodes):
            raise ValueError(f"it holds more than the numbers of this graph's {num_nodes:,} nodes")
        negatives = torch.from_numpy(np.array(samples.transpose(2, 0, 1), np.int32, order="C"))
        first_negatives = negatives[:, :, 0]
        keeps_an_end = (first_negatives == positives).any(dim=0)
        if not keeps_an_end.all():
            raise ValueError("its rows are not the negatives of this dataset's held-out edges")
        return negatives


def _are_numbers_below(values: np.ndarray, limit: int) -> bool:
    """Whether there are values, and all are whole numbers from 0 to `limit` - 1."""
    if values.dtype.kind not in "iu" or not values.size:
        return False
    return bool(0 <= values.min() <= values.max() < limit)


def _check_shape(samples: Tensor | np.ndarray, num_positives: int) -> None:
    if samples.ndim != 3 or len(samples) != num_positives or samples.shape[2] != 2:
        raise ValueError(f"its shape is {list(samples.shape)} and not [{num_positives}, K, 2]")


def _read_whole_split(folder: Path, named: Dataset) -> Dataset:
    """The folder's edges, negatives and features, on the nodes of the dataset that was `named`."""
    pairs = {"train": _read_rows(folder / "train_pos.txt")}
    for stage in STAGES:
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
        _check_shape(samples, int(proper.sum()))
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
            "split.files must be the folder of HeaRT's archive for the graph that dataset= names."
        ) from error
