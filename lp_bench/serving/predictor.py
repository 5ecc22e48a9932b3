"""A finished run, ready to score pairs and to recommend links."""

import os
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse
import torch
from torch import Tensor

from lp_bench.checks import choice, count
from lp_bench.data.dataset import Dataset, as_features
from lp_bench.data.files.tables import SIDES
from lp_bench.data.saving import load_dataset
from lp_bench.errors import require
from lp_bench.graph import Csr, Graph, Pairs, PairSet
from lp_bench.metrics.ranks import check_finite
from lp_bench.models import Fusion, LinkPredictor
from lp_bench.models.recommend import Recommender
from lp_bench.models.saving import load_model
from lp_bench.runs.memory import explained_exhaustion, reuse_freed_memory
from lp_bench.runs.output.result import Result
from lp_bench.serving.names import Names

MAX_ROWS = 2**28
_REASONS = 3


def load(run: str | os.PathLike, device: str = "cpu") -> "Predictor":
    """Open a run folder: its refitted model if it has one, else its best seed on validation."""
    reuse_freed_memory()
    result = Result.read(Path(run))
    gpus = [f"cuda:{i}" for i in range(torch.cuda.device_count())]
    choice("device", device, ["cpu", *["cuda"] * bool(gpus), *gpus])
    model, dataset = load_model(result.model_path), load_dataset(result.graph_path)
    require(
        model.shape.num_features == dataset.graph.shape.num_features
        and (not model.why_not_new_nodes() or model.shape == dataset.graph.shape),
        f"{result.graph_path} is not the graph that this model learned: restore it or train again.",
    )
    return Predictor(model.to(device), dataset)


class Predictor:
    """All known edges form the message graph. Scores rank pairs and are not probabilities."""

    def __init__(self, model: LinkPredictor, dataset: Dataset, new: Tensor | None = None) -> None:
        self.model, self.dataset, self.graph, self.new = model, dataset, dataset.graph, new
        self.names = Names.of(dataset)
        #: What the last call did that its caller should know.
        self.notes: list[str] = []

    @cached_property
    def _recommender(self) -> Recommender:
        return Recommender(self.model, self.graph)

    def score(self, pairs: Any) -> np.ndarray:
        """One score for each (source, target) in a list, a DataFrame or a file."""
        return self.score_table(pairs)["score"].to_numpy(copy=True)

    @explained_exhaustion("score fewer pairs at a time")
    def score_table(self, pairs: Any, explain: bool = False, **reading: Any) -> pd.DataFrame:
        """The columns source, target and score, in the order and orientation given."""
        self._check_explainable(explain)
        index = self.names.pairs(self.names.table(pairs, "pairs", **reading))
        pair_set = PairSet(index.to(self.model.device), self.graph.num_nodes)
        scores = self.model.score_set(self._recommender.encoding, pair_set).cpu()
        check_finite(scores)
        frame = self.names.frame(index, scores)
        return self._explained(frame, index) if explain else frame

    @explained_exhaustion("lower k, or ask for fewer nodes at a time")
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

        `nodes` defaults to all of them (those of `side`, in a bipartite graph). Targets come from
        `candidates`. `exclude` lists nodes never to offer, or pairs. `exact` rules out a shortlist.
        """
        self._check_explainable(explain)
        size, names = self.graph.num_nodes, self.names
        turned, left = choice("side", side, SIDES) == "target", self.graph.left
        if nodes is not None:
            sources = names.nodes(nodes, "nodes", turned, **reading)
        elif self.new is not None:
            sources, turned = self.new, left is not None and bool(self.new[0] >= left)
        else:
            sources = torch.arange(left, size) if left and turned else torch.arange(left or size)
        require(
            min(count("k", k), size) * len(sources) <= MAX_ROWS,
            f"k={k} for {len(sources):,} nodes is over the limit of {MAX_ROWS:,} rows: lower k or list nodes.",
        )
        allowed, recommender = torch.full((size,), candidates is None), self._recommender
        if candidates is not None:
            allowed[names.nodes(candidates, "candidates", not turned, **reading)] = True
        known = None
        if exclude is not None:
            table = names.listed(exclude, "exclude", **reading)
            if table.width == 1:
                allowed[names.numbers(table, 0, not turned)] = False
            else:
                known = self.graph.with_edges(names.pairs(table))
        self.notes = []
        if not exact and recommender.needs_shortlist(len(sources), int(allowed.sum())):
            self.notes.append("Only a shortlist per node was scored; exact=true scores every pair.")
        scores, targets = recommender.top_k(
            sources, k, None if allowed.all() else allowed, known, exact
        )
        row, place = (scores > -torch.inf).nonzero().T
        pairs = torch.stack([sources[row], targets[row, place]])
        frame = names.frame(pairs, scores[row, place]).assign(rank=place.numpy() + 1)
        return self._explained(frame, pairs) if explain else frame

    def _explained(self, frame: pd.DataFrame, pairs: Tensor) -> pd.DataFrame:
        """Add the column `why`: the groups of views that raised each score most."""
        assert isinstance(self.model, Fusion)
        reasons = []
        for chunk in pairs.to(self.model.device).split(2**16, dim=1) if len(frame) else ():
            shares = self.model.contributions(
                self._recommender.encoding, Pairs(chunk, self.graph.num_nodes)
            )
            groups = [group.replace("_", " ") for group in shares]
            amounts, places = torch.stack(list(shares.values()), dim=1).topk(_REASONS)
            reasons += [
                "; ".join(f"{groups[i]} {x:+.1f}" for i, x in zip(*row, strict=True) if x >= 0.05)
                for row in zip(places.tolist(), amounts.tolist(), strict=True)
            ]
        return frame.assign(why=reasons)

    def _check_explainable(self, explain: bool) -> None:
        require(
            not explain or isinstance(self.model, Fusion),
            "explain names the views behind a score, and only model=fusion has views: leave it out.",
        )

    def with_new_nodes(self, features: Any, side: str | None = None, **reading: Any) -> "Predictor":
        """A predictor that also knows these edgeless nodes, and recommends for them by default."""
        from lp_bench.data.files.features import read_new_nodes

        graph = self.graph
        require(
            graph.features is not None and self.model.reads_features,
            "New nodes have features and no edges, and this run uses no features: "
            "train a model such as llp or sgcn with dataset.features=FILE.",
        )
        preparation = self.dataset.preparation or {"layout": "array"}
        source = read_new_nodes(features, preparation, **reading)
        x, width = scipy.sparse.csr_array(source.matrix(preparation)), graph.shape.num_features
        require(
            x.shape[1] == width, f"{source.label} has {x.shape[1]} features; the run has {width}."
        )
        first = choice("side", side or preparation.get("side", SIDES[0]), SIDES) == SIDES[0]
        at, added = graph.left if graph.left and first else graph.num_nodes, len(source.nodes)
        taken = source.nodes.intersection(self.names.all[0 if first else graph.left : at])
        require(
            not len(taken),
            f"{source.label}: '{''.join(taken[:1])}' is a known node: remove its row.",
        )
        old: Any = graph.features
        old = old.to_scipy() if isinstance(old, Csr) else scipy.sparse.csr_array(old.numpy())
        grown = Graph(
            graph.num_nodes + added,
            graph.edges + added * (graph.edges >= at),
            graph.weights,
            as_features(scipy.sparse.vstack([old[:at], x, old[at:]])),
            graph.left and graph.left + added * first,
        )
        names = [*self.names.all[:at], *source.nodes, *self.names.all[at:]]
        dataset = Dataset(grown, names, preparation=self.dataset.preparation)
        return Predictor(self.model, dataset, torch.arange(at, at + added))
