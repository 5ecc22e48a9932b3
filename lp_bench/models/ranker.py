"""The ranker: retrieve candidates with untrained evidence, then learn to rank among them."""

import math
from typing import Any

from torch import nn

from lp_bench.checks import flag
from lp_bench.graph import Graph, Shape
from lp_bench.graph.retrieval import Retriever
from lp_bench.graph.views import ViewContext, ViewSelection
from lp_bench.models.base import Settings
from lp_bench.models.view_model import ViewModel
from lp_bench.nn.layers import Linear
from lp_bench.sampling import Training
from lp_bench.sampling.examples import FOLDS, Examples, training_folds
from lp_bench.sampling.shortlists import shortlisted_pairs

#: With fewer training edges than this, the ranker is a heuristic.
LEAST_EDGES = 100
_HEURISTIC = {"name": "walks", "exact_steps": 8, "columns": ["2_to_8"]}
_UNTRAINED = (
    f"The ranker is a heuristic here, as it is on any graph with under {LEAST_EDGES} training edges: "
    "it learned nothing, and scores a pair by the walks of 2 to 8 steps between its nodes."
)
_PRIOR_LOGIT = -5.0  # About the log-odds that a candidate on a shortlist is a link.


class Ranker(ViewModel):
    """logit = MLP(views of the pair), trained on hidden edges against the other candidates.

    Training hides a tenth of the edges at a time, and retrieves shortlists from the rest. The
    logit is the log-odds that a pair is a hidden link, so scores compare across sources.

    Args:
        heuristic: Learn nothing, and score by walks. `prepare` sets it on a graph that is too small.
    """

    prefers_shortlists = True

    def __init__(self, shape: Shape, heuristic: bool, **settings: Any) -> None:
        super().__init__(shape, **settings)
        self.heuristic = flag("model.heuristic", heuristic)
        if heuristic:
            self._become_heuristic()

    def make_head(self, columns: int) -> nn.Module:
        narrow = math.ceil(self.hidden / 2)
        last = Linear(narrow, 1)
        assert last.bias is not None
        nn.init.constant_(last.bias, _PRIOR_LOGIT)
        layers = [Linear(columns, self.hidden), nn.SiLU(), Linear(self.hidden, narrow), nn.SiLU()]
        return nn.Sequential(*layers, last)

    def prepare(self, graph: Graph) -> None:
        if self.heuristic or graph.num_edges < LEAST_EDGES:
            self._become_heuristic()
        else:
            super().prepare(graph)

    def _become_heuristic(self) -> None:
        self.heuristic = True
        self.views = ViewSelection.parse([_HEURISTIC])
        self.fit_to_views()
        self.head = nn.Identity()
        self.statistics["scale"].fill_(0.5)  # The view stays below 16, which is then never cut off.

    def make_examples(self, training: Training) -> Examples:
        graph = training.graph
        projected = self.project(graph)
        fold_count = min(math.ceil(self.examples * FOLDS / graph.num_edges), FOLDS)
        folds = list(training_folds(training, fold_count))
        most_links = math.ceil(self.examples / len(folds))
        parts = []
        while folds:
            fold = folds.pop(0)  # Its graph keeps all that is derived from it, so it must not stay.
            context = ViewContext(fold.graph, projected)
            retriever = Retriever(fold.graph, self.retrieval_vectors(context))
            pairs, labels, offsets = shortlisted_pairs(fold, retriever, most_links)
            parts.append(Examples(self.view_table(context, pairs), labels, offsets))
        return Examples.joined(parts)

    @property
    def gives_logits(self) -> bool:
        return not self.heuristic

    def saved_settings(self) -> Settings:
        return super().saved_settings() | {"heuristic": self.heuristic}

    def approximations(self, graph: Graph) -> list[str]:
        return [_UNTRAINED] if self.heuristic else super().approximations(graph)
