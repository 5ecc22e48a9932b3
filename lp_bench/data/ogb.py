"""OGB's link datasets, read straight from their archives.

OGB's own loader prompts for input, unpickles without limits and asks the network for updates.
"""

import io
import zipfile
from pathlib import Path
from typing import Any

import numpy as np
import torch

from lp_bench.data.dataset import Dataset, Events, Official, as_features
from lp_bench.data.download import obtain
from lp_bench.graph import Graph, Shape
from lp_bench.storage.tensors import Tensors

STAGES = ("train", "valid", "test")


def load_arrays(content: bytes) -> dict[str, Any]:
    """A `torch.save`d dict of tensors or NumPy arrays. Any other object is refused."""
    rebuild = np.empty(0).__reduce__()[0]
    dtypes = [getattr(np.dtypes, name) for name in np.dtypes.__all__ if name != "ObjectDType"]
    allowed: Any = [rebuild, (rebuild, "numpy.core.multiarray._reconstruct"), np.ndarray, np.dtype]
    with torch.serialization.safe_globals(allowed + dtypes):
        return torch.load(io.BytesIO(content), map_location="cpu", weights_only=True)


def _read(path: Path) -> tuple[Tensors, dict[str, int]]:
    import pandas as pd

    with zipfile.ZipFile(path) as archive:
        files = {Path(n).name: n for n in archive.namelist() if "/raw/" in n or "/split/" in n}

        def table(name: str, dtype: type) -> np.ndarray:
            with archive.open(files[name]) as file:
                return pd.read_csv(file, compression="gzip", header=None, dtype=dtype).to_numpy()

        nodes = int(table("num-node-list.csv.gz", np.int64)[0, 0])
        x = (
            as_features(table("node-feat.csv.gz", np.float32))
            if "node-feat.csv.gz" in files
            else None
        )
        graph = Graph(nodes, torch.empty(2, 0, dtype=torch.int64), features=x)
        found = graph.tensors()
        for stage in STAGES:
            part = load_arrays(archive.read(files[f"{stage}.pt"]))
            part = {key: torch.as_tensor(value) for key, value in part.items()}
            if "source_node" in part:
                part["edge"] = torch.stack([part["source_node"], part["target_node"]], dim=1)
            found[stage] = part["edge"].T.int()
            if "edge_neg" in part:
                found[f"{stage}_negatives"] = part["edge_neg"].T.int()
            elif "target_node_neg" in part:
                found[f"{stage}_targets"] = part["target_node_neg"].int()
            for key in {"weight", "year"} & part.keys():
                found[f"{stage}_{key}s"] = part[key].flatten().float()
    edges = sum(found[stage].shape[1] for stage in STAGES)
    return found, {"nodes": nodes, "edges": edges, "features": graph.shape.num_features}


def load(
    url: str, nodes: int, edges: int, features: int, metric: str, recurring: bool = False
) -> Dataset:
    """`edges` counts the rows of all three stages, before any are merged."""
    found = obtain(url, _read, {"nodes": nodes, "edges": edges, "features": features})
    empty, pairs = Graph.from_tensors(found, Shape(nodes, features)), {}
    for stage in STAGES[1:]:
        pairs[stage] = found[stage].long()
        if (targets := found.get(f"{stage}_targets")) is not None:
            sources = found[stage][0, :, None].expand_as(targets)
            found[f"{stage}_negatives"] = torch.stack([sources, targets])
        pairs |= {k: found[k] for k in (f"{stage}_negatives", f"{stage}_weights") if k in found}

    def joined(suffix: str) -> Any:
        known = f"train{suffix}" in found
        return torch.cat([found[stage + suffix] for stage in STAGES], dim=-1) if known else None

    links, weights, years = joined("").long(), joined("_weights"), joined("_years")
    train = empty.with_edges(found["train"].long(), found.get("train_weights"))
    return Dataset(
        empty.with_edges(links, weights),
        official=Official(train, pairs, metric),
        events=None if years is None else Events(links, weights, years),
        recurring=recurring,
    )
