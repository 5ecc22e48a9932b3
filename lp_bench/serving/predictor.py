"""A finished run, ready to score pairs and to recommend links."""

import inspect
import os
import warnings
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from lp_bench.checks import choice, count
from lp_bench.data.dataset import Dataset
from lp_bench.data.files.tables import SIDES
from lp_bench.errors import LPBenchWarning, require
from lp_bench.graph import Graph, PairSet
from lp_bench.host import host_preserved
from lp_bench.markup import element
from lp_bench.metrics.ranks import check_finite
from lp_bench.models import LinkPredictor
from lp_bench.models.protocols import ExplainsScores
from lp_bench.models.recommend import Recommender
from lp_bench.runs.memory import explained_exhaustion
from lp_bench.runs.output.result import Result
from lp_bench.serving.names import Names
from lp_bench.serving.new_nodes import add_new_nodes
from lp_bench.serving.opening import open_run
from lp_bench.serving.reasons import reasons

MAX_ROWS = 2**28
_MANY_ROWS = 2**22  # With fewer, the answer itself is not what fills the memory.
_SHORTLIST = "Only a shortlist per node was scored; exact=true scores every pair."
_MODEL_TOO_LARGE = (
    "this model is too large for the graph here, so use a machine with more memory, or train "
    "again with a lower hidden or with dataset.sample=NODES"
)


def load(run: str | os.PathLike, device: str = "cpu") -> "Predictor":
    """Open a run folder: its refitted model if it has one, else its best seed on validation.

    Args:
        run: The folder, or the result that `train` returned.
        device: `cpu`, `cuda` or `cuda:N`.
    """
    devices = ["cpu"]
    if device != "cpu" and torch.cuda.device_count():
        devices += ["cuda", *(f"cuda:{number}" for number in range(torch.cuda.device_count()))]
    choice("device", device, devices)
    with host_preserved(), explained_exhaustion(_MODEL_TOO_LARGE):
        model, dataset = open_run(Result.read(Path(run)))
        return Predictor(model.to(device), dataset)


class Predictor:
    """A model on a graph of all known edges. Scores rank pairs and are not probabilities.

    Where an answer is approximate, the call raises an `LPBenchWarning`, and the table that it
    returns lists the reasons in `attrs["approximations"]`.
    """

    def __init__(self, model: LinkPredictor, dataset: Dataset, new: Tensor | None = None) -> None:
        self.model = model
        self.dataset = dataset
        self.graph = dataset.graph
        self.names = Names.of(dataset)
        #: The nodes that `with_new_nodes` added, which `top_k` then serves by default.
        self.new = new

    def __repr__(self) -> str:
        return f"<Predictor: {self._description()}>"

    def _repr_html_(self) -> str:
        methods = inspect.getmembers(Predictor, inspect.isfunction)
        calls = [name for name, _ in methods if not name.startswith("_")]
        title = element("b", f"Predictor: {self._description()}")
        return f"<div>{title}{element('p', 'Methods: ' + ', '.join(calls))}</div>"

    def _description(self) -> str:
        space = self.graph.space
        nodes = " + ".join(f"{len(side):,}" for side in space.sides)
        kind = "directed" if space.directed else "undirected"
        edges = f"{self.graph.num_edges:,} {kind} edges"
        return f"{type(self.model).__name__} on {nodes} nodes and {edges}"

    def score(self, pairs: Any) -> np.ndarray:
        """One score for each (source, target) in a list, a DataFrame or a file."""
        return self.score_table(pairs)["score"].to_numpy(copy=True)

    def score_table(self, pairs: Any, explain: bool = False, **reading: Any) -> pd.DataFrame:
        """The columns source, target and score, in the order and orientation given."""
        self._check_explainable(explain)
        index = self.names.pairs(self.names.table(pairs, "pairs", **reading))
        encoding = self._recommender.encoding
        with explained_exhaustion(_remedy(index.shape[1], "score fewer pairs at a time")):
            pair_set = PairSet(index.to(self.model.device), self.graph.space)
            scores = self.model.score_set(encoding, pair_set).cpu()
            check_finite(scores)
            return self._finished(self.names.frame(index, scores), index, explain, [])

    def top_k(
        self,
        nodes: Any = None,
        k: int = 10,
        *,
        candidates: Any = None,
        exclude: Any = None,
        exact: bool = False,
        explain: bool = False,
        side: str = "source",
        **reading: Any,
    ) -> pd.DataFrame:
        """The columns source, target, score and rank: up to `k` new links for each of `nodes`.

        Args:
            nodes: Names, as a list, a DataFrame or a file. The default is all nodes of `side`.
            candidates: The only nodes to offer.
            exclude: Nodes never to offer, or pairs.
            exact: Whether to score every pair where a shortlist would be used.
            explain: Whether to add the column `why`.
            side: In a bipartite graph, whether `nodes` are `source` or `target` nodes.
            reading: `header` and `encoding`, for files that could be read in two ways.
        """
        self._check_explainable(explain)
        asked, asked_are_targets = self._asked_nodes(nodes, choice("side", side, SIDES), reading)
        rows = min(count("k", k), self.graph.num_nodes) * len(asked)
        require(
            rows <= MAX_ROWS,
            f"k={k} for {len(asked):,} nodes is over the limit of {MAX_ROWS:,} rows: "
            "lower k or list nodes.",
        )
        allowed, barred_pairs = self._narrowed(candidates, exclude, not asked_are_targets, reading)
        recommender = self._recommender
        fewer = "ask for fewer nodes at a time" if k == 1 else "lower k, or ask for fewer nodes"
        with explained_exhaustion(_remedy(rows, fewer)):
            scores, targets = recommender.top_k(asked, k, allowed, barred_pairs, exact)
            row, place = (scores > -torch.inf).nonzero().T
            pairs = torch.stack([asked[row], targets[row, place]])
            frame = self.names.frame(pairs, scores[row, place]).assign(rank=place.numpy() + 1)
            shortlisted = not exact and recommender.uses_shortlist(allowed)
            return self._finished(frame, pairs, explain, [_SHORTLIST] if shortlisted else [])

    def with_new_nodes(self, features: Any, side: str | None = None, **reading: Any) -> "Predictor":
        """A predictor that also knows these edgeless nodes, and recommends for them by default.

        Args:
            features: Their features, laid out as in training.
            side: In a bipartite graph, `source` or `target`. The default is the side that had
                features in training.
        """
        require(
            self.graph.features is not None and self.model.reads_features,
            "New nodes have features and no edges, and this run uses no features: "
            "train a model such as llp or sgcn with dataset.features=FILE.",
        )
        dataset, new = add_new_nodes(self.dataset, features, side, reading)
        return Predictor(self.model, dataset, new)

    @cached_property
    def _recommender(self) -> Recommender:
        with explained_exhaustion(_MODEL_TOO_LARGE):
            return Recommender(self.model, self.graph)

    def _asked_nodes(self, nodes: Any, side: str, reading: dict[str, Any]) -> tuple[Tensor, bool]:
        """The numbers of the nodes to serve, and whether they are of the target side."""
        space = self.graph.space
        are_targets = side == "target"
        if nodes is not None:
            return self.names.nodes(nodes, "nodes", are_targets, **reading), are_targets
        if self.new is not None:
            return self.new, bool(space.side_of(self.new[0]) == 1)
        everyone = space.targets if are_targets else space.sources
        return torch.arange(everyone.start, everyone.stop), are_targets

    def _narrowed(
        self, candidates: Any, exclude: Any, offers_targets: bool, reading: dict[str, Any]
    ) -> tuple[Tensor | None, Graph | None]:
        """An [N] mask of the nodes that may be offered, and the pairs that may not. None is all."""
        names = self.names
        allowed = torch.ones(self.graph.num_nodes, dtype=torch.bool)
        barred_pairs = None
        if candidates is not None:
            allowed.fill_(False)
            allowed[names.nodes(candidates, "candidates", offers_targets, **reading)] = True
        if exclude is not None:
            table = names.listed(exclude, "exclude", **reading)
            if table.width == 1:
                allowed[names.numbers(table, 0, offers_targets)] = False
            else:
                barred_pairs = self.graph.with_edges(names.pairs(table))
        return None if allowed.all() else allowed, barred_pairs

    def _check_explainable(self, explain: bool) -> None:
        require(
            not explain or isinstance(self.model, ExplainsScores),
            "explain names the views behind a score, and this model has none: "
            "leave it out, or train model=fusion.",
        )

    def _finished(
        self, frame: pd.DataFrame, pairs: Tensor, explain: bool, approximations: list[str]
    ) -> pd.DataFrame:
        """Add the reasons, and tell the caller what is approximate."""
        if explain:
            assert isinstance(self.model, ExplainsScores)
            encoding = self._recommender.encoding
            on_device = pairs.to(self.model.device)
            frame["why"] = reasons(self.model, encoding, on_device, self.graph.num_nodes)
        frame.attrs["approximations"] = [*self.model.approximations(self.graph), *approximations]
        for sentence in frame.attrs["approximations"]:
            warnings.warn(sentence, LPBenchWarning, stacklevel=3)
        return frame


def _remedy(rows: int, for_many_rows: str) -> str:
    """What to do when an answer of this many rows runs out of memory."""
    return for_many_rows if rows > _MANY_ROWS else _MODEL_TOO_LARGE
