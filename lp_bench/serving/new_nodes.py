"""Adding nodes that have features and no edges to a run's graph."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse
import torch
from torch import Tensor

from lp_bench.checks import choice
from lp_bench.data.dataset import Dataset, as_features
from lp_bench.data.files.naming import numbered
from lp_bench.data.files.tables import SIDES
from lp_bench.errors import require
from lp_bench.graph import Csr, Features
from lp_bench.graph.growth import note_growth
from lp_bench.serving.names import Names
from lp_bench.storage.mapped import stacked


def add_new_nodes(
    dataset: Dataset, features: Any, side: str | None, reading: dict[str, Any]
) -> tuple[Dataset, Tensor]:
    """The dataset with a node for each row of `features`, and the numbers of those nodes."""
    from lp_bench.data.files.features import read_new_nodes  # scikit-learn is slow to import.

    graph = dataset.graph
    assert graph.features is not None
    preparation = dataset.preparation or {"layout": "array"}
    source = read_new_nodes(features, preparation, **reading)
    new_rows = scipy.sparse.csr_array(source.matrix(preparation))
    width = graph.shape.num_features
    require(
        new_rows.shape[1] == width,
        f"{source.label} has {new_rows.shape[1]} features; the run has {width}.",
    )
    side = choice("side", side or preparation.get("side", "source"), SIDES)
    place = SIDES.index(side) if graph.space.bipartite else 0
    own_side = graph.space.sides[place]
    names = Names.of(dataset).all
    taken = source.nodes.intersection(names[own_side.start : own_side.stop])
    require(
        not len(taken), f"{source.label}: '{''.join(taken[:1])}' is a known node: remove its row."
    )

    grown = _with_nodes(dataset, place, source.nodes, new_rows)
    note_growth(graph, grown.graph, graph.edges[:, :0])
    return grown, torch.arange(own_side.stop, own_side.stop + len(source.nodes))


def with_featureless_nodes(dataset: Dataset, side: int, names: pd.Index) -> Dataset:
    """The dataset with more nodes on a side. They get what a node without a row got in training."""
    graph = dataset.graph
    if graph.features is None:
        return _with_nodes(dataset, side, names, None)
    rows = scipy.sparse.csr_array((len(names), graph.shape.num_features), dtype=np.float32)
    preparation = dataset.preparation or {}
    if preparation.get("layout") == "table" and _is_described(dataset, side):
        from lp_bench.data.files.preparation import of_gaps  # scikit-learn is slow to import.

        rows = of_gaps(preparation["columns"], len(names))
    return _with_nodes(dataset, side, names, rows)


def _is_described(dataset: Dataset, side: int) -> bool:
    """Whether the features cover this side. Where they do not, its nodes have rows of zeros."""
    graph = dataset.graph
    assert graph.features is not None
    nodes = graph.space.sides[side]
    return bool(_as_scipy(graph.features[torch.arange(nodes.start, nodes.stop)]).count_nonzero())


def _with_nodes(
    dataset: Dataset, side: int, names: pd.Index, rows: scipy.sparse.csr_array | None
) -> Dataset:
    """The new nodes follow the others of their side, and later nodes move up."""
    graph = dataset.graph
    first = graph.space.sides[side].stop
    features = None
    if graph.features is not None:
        features = _inserted(graph.features, first, rows)
    grown = graph.with_new_nodes(side, len(names), features)
    known = dataset.names or numbered(graph.num_nodes).tolist()
    all_names = [*known[:first], *names.tolist(), *known[first:]]
    return replace(dataset, graph=grown, names=all_names)


def _inserted(x: Features, first: int, rows: Any) -> Features:
    """[N, F] features with sparse `rows` before row `first`. They stay dense or sparse as they are."""
    new = as_features(rows)
    if isinstance(x, Tensor):
        return stacked([x[:first], new.to_dense(), x[first:]], len(x) + rows.shape[0])
    old = x.to_scipy()
    return Csr.from_scipy(scipy.sparse.vstack([old[:first], _as_scipy(new), old[first:]]))


def _as_scipy(x: Features) -> scipy.sparse.csr_array:
    return x.to_scipy() if isinstance(x, Csr) else scipy.sparse.csr_array(x.numpy())
