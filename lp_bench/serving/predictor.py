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

from lp_bench.checks import choice, count, flag
from lp_bench.data.dataset import Dataset
from lp_bench.errors import LPBenchWarning, require
from lp_bench.graph import PairSet
from lp_bench.graph.growth import numbers_in
from lp_bench.host import host_preserved
from lp_bench.markup import element
from lp_bench.metrics.calibration import Calibration
from lp_bench.metrics.ranks import check_finite
from lp_bench.models import LinkPredictor
from lp_bench.models.protocols import ExplainsScores
from lp_bench.models.recommend import Recommender
from lp_bench.models.top_pairs import is_small, top_pairs
from lp_bench.models.view_model import ViewModel
from lp_bench.runs.memory import explained_exhaustion
from lp_bench.runs.output.result import Result, best_run
from lp_bench.serving.answers import Answers, Show, as_text
from lp_bench.serving.names import Names
from lp_bench.serving.new_edges import add_new_edges
from lp_bench.serving.new_nodes import add_new_nodes
from lp_bench.serving.opening import open_run
from lp_bench.serving.pair_views import views_without_own_edges
from lp_bench.serving.reasons import reasons
from lp_bench.serving.requests import Requests
from lp_bench.serving.shards import NO_SHARDS_OF_TOP, NO_SHARDS_OF_VIEWS, Shard, part_of
from lp_bench.serving.similar import similar_nodes

MAX_TOP = 2**24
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
        result = Result.read(Path(run))
        model, dataset = open_run(result)
        calibration = Calibration.of(best_run(result["runs"], result["monitor"]))
        return Predictor(model.to(device), dataset, calibration=calibration)


class Predictor:
    """A model on a graph of all known edges. Threads may share a predictor.

    Where an answer is approximate, the call raises an `LPBenchWarning`, and the table that it
    returns lists the reasons in `attrs["approximations"]`.
    """

    def __init__(
        self,
        model: LinkPredictor,
        dataset: Dataset,
        new: Tensor | None = None,
        calibration: Calibration | None = None,
    ) -> None:
        self.model = model
        self.dataset = dataset
        self.graph = dataset.graph
        self.names = Names.of(dataset)
        #: The nodes that `with_new_nodes` added, which `top_k` then serves by default.
        self.new = new
        #: What turns scores into probabilities. A run that made no lists has none.
        self.calibration = calibration
        self.answers = Answers(dataset, self.names, calibration)
        self._requests = Requests(self.graph, self.names, new)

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

    def score(self, pairs: Any, *, shard: Shard = None) -> np.ndarray:
        """One score for each (source, target) in a list, a DataFrame or a file."""
        return self.score_table(pairs, shard=shard)["score"].to_numpy(copy=True)

    def score_table(
        self,
        pairs: Any,
        explain: bool = False,
        show: Show = (),
        *,
        shard: Shard = None,
        **reading: Any,
    ) -> pd.DataFrame:
        """The columns source, target and score, in the order and orientation given.

        The other arguments are those of `top_k`. A `shard` is a run of the pairs.
        """
        titles = self.answers.titles(show)
        index = self.names.pairs(self.names.table(pairs, "pairs", **reading))
        index = part_of(index, shard)
        encoding = self._recommender.encoding
        with explained_exhaustion(_remedy(index.shape[1], "score fewer pairs at a time")):
            pair_set = PairSet(index.to(self.model.device), self.graph.space)
            scores = self.model.score_set(encoding, pair_set).cpu()
            check_finite(scores)
            frame = self._described(self.names.frame(index, scores), index, explain, titles)
            return self._with_approximations(frame, shortlisted=False)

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
        show: Show = (),
        missing: float | None = None,
        shard: Shard = None,
        **reading: Any,
    ) -> pd.DataFrame:
        """Up to `k` new links for each of `nodes`.

        The columns are source, target, score, rank and, if the run has a calibration, probability.

        Args:
            nodes: Names, as a list, a DataFrame or a file. The default is all nodes of `side`.
            candidates: The only nodes to offer.
            exclude: Nodes never to offer, or pairs.
            exact: Whether to score every pair where a shortlist would be used.
            explain: Whether to add the column `via`, and for `ranker` and `fusion` also `why`.
            side: In a bipartite graph, whether `nodes` are `source` or `target` nodes.
            show: Columns of the node table to add, such as titles.
            missing: The share of all links that the data lacks, for the probabilities. It is 0.1
                by default.
            shard: `"I/N"` or `(I, N)`, for the I-th of N equal runs of the nodes, counted from 1.
                The tables of all N shards, one after another, are the whole table.
            reading: `header` and `encoding`, for files that could be read in two ways.
        """
        titles = self.answers.titles(show)
        missing = self.answers.missing_share(missing)
        asked, asked_are_targets = self._requests.asked_nodes(nodes, side, reading)
        asked = part_of(asked, shard)
        rows = self._requests.checked_rows(k, asked)
        allowed, barred_pairs = self._requests.narrowed(
            candidates, exclude, not asked_are_targets, reading
        )
        recommender = self._recommender
        fewer = "ask for fewer nodes at a time" if k == 1 else "lower k, or ask for fewer nodes"
        with explained_exhaustion(_remedy(rows, fewer)):
            scores, targets = recommender.top_k(asked, k, allowed, barred_pairs, exact)
            row, place = (scores > -torch.inf).nonzero().T
            pairs = torch.stack([asked[row], targets[row, place]])
            frame = self.answers.offers(pairs, scores[row, place], place, missing)
            frame = self._described(frame, pairs, explain, titles)
        return self._with_approximations(frame, not exact and recommender.uses_shortlist(allowed))

    def top_pairs(
        self,
        n: int = 100,
        *,
        nodes: Any = None,
        candidates: Any = None,
        exclude: Any = None,
        exact: bool = False,
        explain: bool = False,
        side: str = "source",
        show: Show = (),
        missing: float | None = None,
        **reading: Any,
    ) -> pd.DataFrame:
        """The `n` best new links of the whole graph, or of `nodes`, each once.

        The columns and the other arguments are those of `top_k`, but there is no `shard`.
        """
        require("shard" not in reading, NO_SHARDS_OF_TOP)
        titles = self.answers.titles(show)
        missing = self.answers.missing_share(missing)
        n = count("top", n, most=MAX_TOP)
        asked, asked_are_targets = self._requests.asked_nodes(nodes, side, reading)
        allowed, barred_pairs = self._requests.narrowed(
            candidates, exclude, not asked_are_targets, reading
        )
        recommender = self._recommender
        with explained_exhaustion(_remedy(n, "lower top")):
            scores, pairs = top_pairs(recommender, asked, n, allowed, barred_pairs, exact)
            frame = self.answers.offers(pairs, scores, torch.arange(len(scores)), missing)
            frame = self._described(frame, pairs, explain, titles)
        is_exact = exact or is_small(self.graph) or not recommender.uses_shortlist(allowed)
        return self._with_approximations(frame, shortlisted=not is_exact)

    def similar(
        self,
        nodes: Any = None,
        k: int = 10,
        *,
        candidates: Any = None,
        side: str = "source",
        show: Show = (),
        shard: Shard = None,
        **reading: Any,
    ) -> pd.DataFrame:
        """Up to `k` nodes of the same kind that are most like each of `nodes`, linked or not.

        The columns are source, target, score and rank. The score is the cosine of the two
        neighbourhoods or, for a node without edges, of the features. The arguments are those of
        `top_k`.
        """
        titles = self.answers.titles(show)
        asked, are_targets = self._requests.asked_nodes(nodes, side, reading)
        asked = part_of(asked, shard)
        rows = self._requests.checked_rows(k, asked)
        allowed, _ = self._requests.narrowed(candidates, None, are_targets, reading)
        with explained_exhaustion(_remedy(rows, "lower k, or ask for fewer nodes")):
            k = min(k, self.graph.num_nodes)
            cosines, others = similar_nodes(self.graph, asked, k, allowed)
            row, place = (cosines > 0).nonzero().T
            pairs = torch.stack([asked[row], others[row, place]])
            frame = self.names.frame(pairs, cosines[row, place]).assign(rank=place.numpy() + 1)
            return self._described(frame, pairs, False, titles)

    def views(self, pairs: Any, **reading: Any) -> pd.DataFrame:
        """The columns source and target, and one for each view of `ranker` or `fusion`.

        A pair that is a link is described without its own edge, so the table can train a
        classifier. Give links and unlinked pairs in one call: they are then treated alike.
        """
        require("shard" not in reading, NO_SHARDS_OF_VIEWS)
        model = self.model
        require(
            isinstance(model, ViewModel),
            "This model has no views: train model=ranker or model=fusion.",
        )
        assert isinstance(model, ViewModel)
        index = self.names.pairs(self.names.table(pairs, "pairs", **reading))
        with explained_exhaustion(_remedy(index.shape[1], "ask for fewer pairs at a time")):
            context = self._recommender.encoding
            views = views_without_own_edges(model, context, index.to(model.device)).cpu()
        ends = self.names.frame(index, views[:, 0]).drop(columns="score")
        return ends.join(pd.DataFrame(views.numpy(), columns=list(model.views.column_names)))

    def with_new_nodes(self, features: Any, side: str | None = None, **reading: Any) -> "Predictor":
        """A predictor that also knows these edgeless nodes, and recommends for them by default.

        It gives no probabilities, as those assume that a node lacks only a few of its links.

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
        return Predictor(self.model, dataset, new, calibration=None)

    def with_edges(self, edges: Any, *, exact: bool = False, **reading: Any) -> "Predictor":
        """A predictor whose graph also has these links, and the new nodes that they name.

        Nothing is trained, and neither this predictor nor the stored run changes.

        Args:
            edges: A file or a DataFrame that is laid out as in training, or a list of pairs.
            exact: Whether to derive everything anew, where a few edges would only update it.
            reading: `header`, `encoding`, `decimal` and `dayfirst`, if they are unclear.
        """
        exact = flag("exact", exact) or self.model.device.type != "cpu"
        dataset = add_new_edges(self.model, self.dataset, self.names, edges, exact, **reading)
        new = self.new
        if new is not None:
            new = numbers_in(self.graph.space, dataset.graph.space)[new]
        return Predictor(self.model, dataset, new, self.calibration)

    @cached_property
    def _recommender(self) -> Recommender:
        with explained_exhaustion(_MODEL_TOO_LARGE):
            return Recommender(self.model, self.graph)

    def _described(
        self, frame: pd.DataFrame, pairs: Tensor, explain: bool, titles: list[str]
    ) -> pd.DataFrame:
        """Add the reasons for the [2, P] pairs, and the columns of the node table in `titles`."""
        if explain and isinstance(self.model, ExplainsScores):
            encoding = self._recommender.encoding
            on_device = pairs.to(self.model.device)
            why = reasons(self.model, encoding, on_device, self.graph.num_nodes)
            frame["why"] = as_text(why)
        self.answers.describe(frame, pairs, explain, titles)
        return frame

    def _with_approximations(self, frame: pd.DataFrame, shortlisted: bool) -> pd.DataFrame:
        """Tell the caller what is approximate."""
        sentences = list(self.model.approximations(self.graph))
        if shortlisted:
            sentences.append(_SHORTLIST)
        frame.attrs["approximations"] = sentences
        for sentence in sentences:
            warnings.warn(sentence, LPBenchWarning, stacklevel=3)
        return frame


def _remedy(rows: int, for_many_rows: str) -> str:
    """What to do when an answer of this many rows runs out of memory."""
    return for_many_rows if rows > _MANY_ROWS else _MODEL_TOO_LARGE
