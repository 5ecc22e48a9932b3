"""Cora, CiteSeer and PubMed, which ship with the package. README.md has their credits."""

from pathlib import Path

import numpy as np
import scipy.sparse
import torch

from lp_bench.checks import choice
from lp_bench.data.dataset import Dataset, as_features
from lp_bench.data.merging import UNDIRECTED_BENCHMARK, refuse_direction
from lp_bench.graph import Graph

FOLDER = Path(__file__).parent


def load(graph: str, directed: bool = False) -> Dataset:
    """The bundled dataset called `graph`: cora, citeseer or pubmed."""
    choice("dataset.graph", graph, sorted(path.stem for path in FOLDER.glob("*.npz")))
    refuse_direction(directed, UNDIRECTED_BENCHMARK)
    with np.load(FOLDER / f"{graph}.npz") as file:
        parts = (file["x_values"], file["x_columns"].astype(np.int32), file["x_starts"])
        features = scipy.sparse.csr_array(parts, tuple(file["x_shape"]))
        edges = torch.from_numpy(file["edges"].astype(np.int64))
    return Dataset(Graph.of(features.shape[0], edges, features=as_features(features)))
