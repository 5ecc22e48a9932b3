"""The ten fixed splits of each graph without features that WalkPool (Pan et al., 2022) released."""

from pathlib import Path

import numpy as np
import scipy.io
import torch
from torch import Tensor

from lp_bench.checks import flag, number
from lp_bench.data.dataset import Dataset
from lp_bench.data.download import UNREADABLE, short_reason
from lp_bench.data.splits.base import Split
from lp_bench.data.splits.stages import Stages
from lp_bench.errors import LPBenchError, require
from lp_bench.graph import Graph, Stage

_PARTS = ("train_pos", "train_neg", "test_pos", "test_neg")
_REMEDY = "set split.files to a folder with WalkPool's files, such as USAir_split_1.mat"


class WalkPoolSplit(Split):
    """Seed s reads NAME_split_{s + 1}.mat from the folder `files`, and tests on its pairs.

    NAME is found by content: it is the file that holds the dataset's edges. The files have no
    validation pairs, so the share `valid` of their training positives and negatives is drawn for
    that, as WalkPool's code does.
    """

    monitor = "auc"
    own_negatives = False

    def __init__(
        self,
        dataset: Dataset,
        seed: int = 0,
        files: str | None = None,
        valid: float = 0.05,
        valid_edges_at_test: bool = True,
    ) -> None:
        super().__init__(dataset, seed)
        if files is None:
            raise LPBenchError(f"split=walkpool reads your copy of the splits: {_REMEDY}.")
        require(
            not dataset.graph.space.directed,
            "The edges in WalkPool's files have no direction: set dataset.directed=false.",
        )
        self.protocol = {
            "valid": number("split.valid", valid, below=1),
            "valid_edges_at_test": flag("split.valid_edges_at_test", valid_edges_at_test),
            "negatives": "files",
        }
        self.pairs = _pairs_for(dataset.graph, Path(files).expanduser(), seed)

    def divide(self, rng: np.random.Generator) -> Stages:
        graph = self.dataset.graph
        valid = _drawn(self.pairs["train_pos"], self.protocol["valid"], rng)
        valid_negatives = _drawn(self.pairs["train_neg"], self.protocol["valid"], rng)
        known = _without(graph, self.pairs["test_pos"])
        train = _without(known, valid)
        test_graph = known if self.protocol["valid_edges_at_test"] else train
        return Stages(
            Stage(train, valid, valid_negatives),
            Stage(test_graph, self.pairs["test_pos"], self.pairs["test_neg"]),
        )


def _drawn(pairs: Tensor, share: float, rng: np.random.Generator) -> Tensor:
    order = torch.from_numpy(rng.permutation(pairs.shape[1]))
    return pairs[:, order[: int(share * len(order))]]


def _without(graph: Graph, edges: Tensor) -> Graph:
    return graph.keep_edges(~graph.with_edges(edges).has_edges(graph.edges))


def _pairs_for(graph: Graph, folder: Path, seed: int) -> dict[str, Tensor]:
    """The [2, P] pairs of each part of this seed's file for this graph."""
    require(any(folder.glob("*_split_*.mat")), f"{folder} holds no splits: {_REMEDY}.")
    pattern = f"*_split_{seed + 1}.mat"
    paths = sorted(folder.glob(pattern))
    require(
        paths,
        f"Seed {seed} reads {pattern}, and {folder} has no such file. WalkPool has ten splits: "
        "use the seeds 0 to 9.",
    )
    for path in paths:
        pairs = _read(path)
        if _is_split_of(graph, pairs):
            return pairs
    raise LPBenchError(
        f"No file {pattern} in {folder} holds the {graph.num_edges:,} edges of this dataset: "
        "set dataset= to one of WalkPool's graphs, such as usair."
    )


def _is_split_of(graph: Graph, pairs: dict[str, Tensor]) -> bool:
    nodes = torch.cat(list(pairs.values()), dim=1)
    if not ((nodes >= 0) & (nodes < graph.num_nodes)).all():
        return False
    links = graph.with_edges(torch.cat([pairs["train_pos"], pairs["test_pos"]], dim=1))
    return torch.equal(links.edges, graph.edges)


def _read(path: Path) -> dict[str, Tensor]:
    """The file's rows count nodes from 1, as MATLAB does."""
    try:
        content = scipy.io.loadmat(path, variable_names=_PARTS, spmatrix=False)
        rows = {name: content[name].astype(np.int64) for name in _PARTS}
        if any(part.shape[1:] != (2,) for part in rows.values()):
            raise ValueError("its arrays are not rows of two nodes")
    except UNREADABLE as error:
        raise LPBenchError(f"Cannot read {path}: {short_reason(error)}. Restore it.") from error
    return {name: torch.from_numpy(part).T - 1 for name, part in rows.items()}
