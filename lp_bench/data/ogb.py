"""The link datasets of the Open Graph Benchmark, read straight from their archives.

OGB's own loader prompts for input and unpickles without limits, and importing its package asks the
network for a newer version. So only its table of metadata is used, which is read as a file.
"""

import csv
import io
import zipfile
from importlib.metadata import distribution
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from lp_bench.checks import choice
from lp_bench.data.dataset import Dataset, Events, Official, as_features
from lp_bench.data.download import Counts, obtain
from lp_bench.data.merging import UNDIRECTED_BENCHMARK, refuse_direction
from lp_bench.errors import LPBenchError
from lp_bench.graph import Graph, Shape
from lp_bench.storage.tensors import Tensors

STAGES = ("train", "valid", "test")


class Metadata(NamedTuple):
    """Where a dataset's archive is, the metric of its leaderboard, and whether it is directed."""

    url: str
    metric: str
    directed: bool


def metadata(name: str) -> Metadata:
    """What the `ogb` package records for a dataset such as "ogbl-ddi"."""
    table = distribution("ogb").locate_file("ogb/linkproppred/master.csv")
    rows = {row[""]: row for row in csv.DictReader(table.read_text().splitlines())}
    choice("dataset.graph", name, [column for column in rows["url"] if column])
    url = rows["url"][name].replace("http://", "https://")
    # OGB's loader adds the reverse of each edge to the graphs that have no direction.
    return Metadata(url, rows["eval metric"][name], rows["add_inverse_edge"][name] == "False")


def load(
    nodes: int,
    edges: int,
    features: int,
    graph: str | None = None,
    url: str | None = None,
    metric: str | None = None,
    recurring: bool = False,
    directed: bool = False,
) -> Dataset:
    """OGB's dataset called `graph`, or any archive in OGB's layout, given its `url` and `metric`.

    The archive must hold these numbers of `nodes`, `edges` and `features`. `edges` counts the rows
    of all three stages, before any are merged. `recurring` says that a link may form more than once.
    """
    if graph is not None:
        published = metadata(graph)
        url = url or published.url
        metric = metric or published.metric
        if not published.directed:
            refuse_direction(directed, UNDIRECTED_BENCHMARK)
    if url is None or metric is None:
        raise LPBenchError("An OGB dataset needs dataset.graph, or dataset.url and dataset.metric.")
    found = obtain(url, _read_archive, {"nodes": nodes, "edges": edges, "features": features})
    unlinked = Graph.from_tensors(found, Shape(nodes, features, directed=directed))
    train = unlinked.with_edges(found["train"].long(), found.get("train_weights"))
    links = torch.cat([found[stage] for stage in STAGES], dim=1).long()
    weights = _of_all_stages(found, "weights")
    years = _of_all_stages(found, "years")
    return Dataset(
        unlinked.with_edges(links, weights),
        official=Official(train, _held_out(found, "valid") | _held_out(found, "test"), metric),
        events=None if years is None else Events(links, weights, years),
        recurring=recurring,
    )


def _of_all_stages(found: Tensors, column: str) -> Tensor | None:
    """[R] weights or years of all rows, if the archive has them."""
    if f"train_{column}" not in found:
        return None
    return torch.cat([found[f"{stage}_{column}"] for stage in STAGES])


def _held_out(found: Tensors, stage: str) -> Tensors:
    """A stage's entries of `Official.pairs`."""
    pairs = {stage: found[stage].long()}
    if f"{stage}_targets" in found:  # Each positive has [K] wrong targets for its own source.
        targets = found[f"{stage}_targets"]
        sources = found[stage][0, :, None].expand_as(targets)
        pairs[f"{stage}_negatives"] = torch.stack([sources, targets])
    else:
        pairs[f"{stage}_negatives"] = found[f"{stage}_negatives"]
    if f"{stage}_weights" in found:
        pairs[f"{stage}_weights"] = found[f"{stage}_weights"]
    return pairs


def _read_archive(path: Path) -> tuple[Tensors, Counts]:
    import pandas as pd  # It is slow to import, and a cached dataset does not need it.

    with zipfile.ZipFile(path) as archive:
        members = {
            Path(name).name: name
            for name in archive.namelist()
            if "/raw/" in name or "/split/" in name
        }

        def table(name: str, dtype: type) -> np.ndarray:
            with archive.open(members[name]) as file:
                return pd.read_csv(file, compression="gzip", header=None, dtype=dtype).to_numpy()

        nodes = int(table("num-node-list.csv.gz", np.int64)[0, 0])
        features = None
        if "node-feat.csv.gz" in members:
            features = as_features(table("node-feat.csv.gz", np.float32))
        unlinked = Graph.of(nodes, torch.empty(2, 0, dtype=torch.int64), features=features)
        found = unlinked.tensors()
        for stage in STAGES:
            found |= _read_stage(archive.read(members[f"{stage}.pt"]), stage)
    edges = sum(found[stage].shape[1] for stage in STAGES)
    return found, {"nodes": nodes, "edges": edges, "features": unlinked.shape.num_features}


def _read_stage(content: bytes, stage: str) -> Tensors:
    """A stage's [2, R] rows, and whichever it has of negatives, weights and years."""
    part = {key: torch.as_tensor(value) for key, value in load_arrays(content).items()}
    if "source_node" in part:
        found = {stage: torch.stack([part["source_node"], part["target_node"]]).int()}
    else:
        found = {stage: part["edge"].T.int()}
    if "edge_neg" in part:
        found[f"{stage}_negatives"] = part["edge_neg"].T.int()
    elif stage != "train":
        found[f"{stage}_targets"] = part["target_node_neg"].int()
    if "weight" in part:
        found[f"{stage}_weights"] = part["weight"].flatten().float()
    if "year" in part:
        found[f"{stage}_years"] = part["year"].flatten().float()
    return found


def load_arrays(content: bytes) -> Any:
    """A `torch.save`d tensor or NumPy array, or a dict of them. Any other object is refused."""
    rebuild_array = np.empty(0).__reduce__()[0]
    allowed: list[Any] = [np.ndarray, np.dtype, rebuild_array]
    allowed.append((rebuild_array, "numpy.core.multiarray._reconstruct"))  # Its name in NumPy 1.
    allowed += [getattr(np.dtypes, name) for name in np.dtypes.__all__ if name != "ObjectDType"]
    with torch.serialization.safe_globals(allowed):
        return torch.load(io.BytesIO(content), map_location="cpu", weights_only=True)
