"""The HeaRT protocol: each positive is ranked against hard negatives of its own."""

from pathlib import Path
from pickle import UnpicklingError

import numpy as np
import torch
from torch import Tensor

from lp_bench.checks import choice, count, flag
from lp_bench.data.dataset import Dataset, Official, as_features
from lp_bench.data.ogb import load_arrays
from lp_bench.data.splits.base import Split
from lp_bench.data.splits.hard_negatives import hardest
from lp_bench.data.splits.official import official_graphs
from lp_bench.data.splits.roles import TEST, VALID, assign_roles, check_fractions, message_graphs
from lp_bench.data.splits.stages import Stages
from lp_bench.errors import LPBenchError, require
from lp_bench.graph import Graph, Stage
from lp_bench.storage.cache import cached
from lp_bench.storage.tensors import Tensors, digest

_USUAL_NEGATIVES, _MOST_NEGATIVES = 500, 4000


class HeartSplit(Split):
    """A dataset with an official split keeps its edges. `files` names a folder of HeaRT's own."""

    monitor = "mrr"

    def __init__(
        self,
        dataset: Dataset,
        seed: int = 0,
        valid: float = 0.05,
        test: float = 0.1,
        valid_edges_at_test: bool | None = None,
        negatives: int | None = None,
        zeros: str = "shared",
        files: str | None = None,
    ) -> None:
        super().__init__(dataset if files is None else read_folder(files, dataset), seed)
        self.recurring = dataset.recurring
        if valid_edges_at_test is None:  # HeaRT uses them on the one graph whose edges have years.
            valid_edges_at_test = bool(dataset.official and dataset.events)
        self.protocol = {
            "valid_edges_at_test": flag("split.valid_edges_at_test", valid_edges_at_test)
        }
        if files is not None:
            self.protocol["negatives"] = "files"
            return
        if dataset.official is None:
            self.protocol |= check_fractions(valid, test)
        self.protocol |= {
            "negatives": _checked_count(dataset.graph, negatives),
            "zeros": choice("split.zeros", zeros, ("shared", "unranked")),
        }

    def divide(self, rng: np.random.Generator) -> Stages:
        graph, official, protocol = self.dataset.graph, self.dataset.official, self.protocol
        if official is None:
            roles = assign_roles(graph, protocol["valid"], protocol["test"], rng)
            graphs = message_graphs(graph, roles, protocol["valid_edges_at_test"])
            pairs = {"valid": graph.edges[:, roles == VALID], "test": graph.edges[:, roles == TEST]}
        else:
            graphs, pairs = (
                official_graphs(official, protocol["valid_edges_at_test"]),
                official.pairs,
            )
        if protocol["negatives"] != "files":
            pairs = pairs | self._generated(graphs[0], pairs["valid"], pairs["test"])
        return Stages(
            Stage(graphs[0], pairs["valid"], pairs["valid_negatives"]),
            Stage(graphs[1], pairs["test"], pairs["test_negatives"]),
        )

    def _generated(self, train: Graph, valid: Tensor, test: Tensor) -> Tensors:
        official, positives = self.dataset.official is not None, {"valid": valid, "test": test}
        seed, half = 0 if official else self.seed, self.protocol["negatives"] // 2
        cosine, rank_zeros = (
            train.features is not None and not official,
            self.protocol["zeros"] == "shared",
        )

        def make() -> tuple[Tensors, dict]:
            earlier = {"valid": train.edges, "test": torch.cat([train.edges, valid], dim=1)}
            generator, found = torch.Generator().manual_seed(seed), {}
            for stage, pairs in positives.items():
                excluded = train.with_edges(earlier[stage][:, : 0 if self.recurring else None])
                found[stage] = hardest(
                    train,
                    excluded,
                    pairs,
                    half,
                    cosine=cosine,
                    rank_zeros=rank_zeros,
                    generator=generator,
                )
            return found, {}

        key = digest(train.fingerprint, valid, test, seed, half, cosine, rank_zeros, self.recurring)
        negatives = {}
        for stage, (after_u, before_v) in cached("heart", key, make)[0].items():
            u, v = positives[stage].int()[:, :, None].expand(-1, -1, half)
            negatives[f"{stage}_negatives"] = torch.cat(
                [torch.stack([u, after_u]), torch.stack([before_v, v])], dim=2
            )
        return negatives


def _checked_count(graph: Graph, negatives: int | None) -> int:
    """Left unset: 500, or fewer if some node has under 250 others to be paired with."""
    if graph.left is None:
        free = graph.num_nodes - 1 - graph.degrees
    else:
        first = torch.arange(graph.num_nodes) < graph.left
        free = torch.where(first, graph.num_nodes - graph.left, graph.left) - graph.degrees
    most = 2 * int(free.min())
    require(most, "A node is linked to all others, so it has no negatives: use split=random.")
    if negatives is None:
        return min(_USUAL_NEGATIVES, most)
    count("split.negatives", negatives, 2, min(most, _MOST_NEGATIVES))
    require(negatives % 2 == 0, f"split.negatives={negatives} is odd: each end gets half of them.")
    return negatives


def read_folder(files: str, named: Dataset) -> Dataset:
    """The graph, features and negatives of one folder of HeaRT's archive."""
    folder = Path(files).expanduser()
    path, pairs, features = folder, {}, None
    try:
        for stage in ("train", "valid", "test"):
            path = folder / f"{stage}_pos.txt"
            edges = torch.from_numpy(np.loadtxt(path, dtype=np.int64, ndmin=2)).T
            proper = edges[0] != edges[1]
            pairs[stage] = edges[:, proper]
            if stage != "train":
                path = folder / f"heart_{stage}_samples.npy"
                samples = torch.from_numpy(np.load(path).astype(np.int64))
                samples = samples[proper] if len(samples) == len(proper) else samples
                if samples.shape[::2] != (pairs[stage].shape[1], 2):
                    raise ValueError(f"its shape is not [{pairs[stage].shape[1]}, K, 2]")
                pairs[f"{stage}_negatives"] = samples.permute(2, 0, 1)
        if (path := folder / "gnn_feature").exists():
            features = as_features(np.asarray(load_arrays(path.read_bytes())["entity_embedding"]))
    except (
        OSError,
        ValueError,
        KeyError,
        IndexError,
        EOFError,
        RuntimeError,
        UnpicklingError,
    ) as error:
        reason = str(error).partition("\n")[0][:100].rstrip(".")
        raise LPBenchError(
            f"Cannot read {path}: {reason}. split.files must be one dataset's folder of HeaRT's archive."
        ) from error
    size = named.graph.num_nodes
    numbers = torch.cat([part.flatten() for part in pairs.values()])
    require(
        0 <= numbers.min() <= numbers.max() < size
        and (features is None or features.shape[0] == size),
        f"{folder} is not a split of this dataset, which has {size:,} nodes: "
        "set dataset= to the graph that the folder holds.",
    )
    features = named.graph.features if features is None else features
    train = Graph.of(size, pairs.pop("train"), features=features)
    graph = train.with_edges(torch.cat([train.edges, pairs["valid"], pairs["test"]], dim=1))
    return Dataset(graph, official=Official(train, pairs, "mrr"))
