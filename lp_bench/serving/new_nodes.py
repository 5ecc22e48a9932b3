"""Adding nodes that have features and no edges to a run's graph."""

from dataclasses import replace
from typing import Any

import scipy.sparse
import torch
from torch import Tensor

from lp_bench.checks import choice
from lp_bench.data.dataset import Dataset, as_features
from lp_bench.data.files.tables import SIDES
from lp_bench.errors import require
from lp_bench.graph import Csr, Features
from lp_bench.serving.names import Names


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

    # The new nodes follow the others of their side, and later nodes move up.
    first = own_side.stop
    added = len(source.nodes)
    old_rows = _as_scipy(graph.features)
    rows = scipy.sparse.vstack([old_rows[:first], new_rows, old_rows[first:]])
    grown = graph.with_new_nodes(place, added, as_features(rows))
    all_names = [*names[:first], *source.nodes, *names[first:]]
    return replace(dataset, graph=grown, names=all_names), torch.arange(first, first + added)


def _as_scipy(x: Features) -> scipy.sparse.csr_array:
    return x.to_scipy() if isinstance(x, Csr) else scipy.sparse.csr_array(x.numpy())
