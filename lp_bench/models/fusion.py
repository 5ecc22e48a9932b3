"""Fusion: many untrained views of a pair, and a head that tells links from sampled negatives."""

import math

import torch
from torch import nn

from lp_bench.graph import Graph
from lp_bench.graph.views import ViewContext
from lp_bench.models.base import Settings
from lp_bench.models.fusion_format_1 import with_named_views
from lp_bench.models.view_model import ViewModel
from lp_bench.nn.layers import mlp
from lp_bench.sampling import Training
from lp_bench.sampling.examples import FOLDS, Examples, training_folds
from lp_bench.storage.tensors import Tensors

_NEGATIVES_PER_POSITIVE = 3
_MOST_PASSES = 3
_DROPOUT = 0.1


class Fusion(ViewModel):
    """logit = MLP(views of the pair), trained on hidden edges against sampled negatives.

    Training hides a tenth of the edges at a time. They are the positives, and their views come
    from the graph without them, so that they look like links that are really missing.
    """

    # Its examples are few, so validating after every pass would cost as much as the pass.
    passes_per_epoch = 4

    def make_head(self, columns: int) -> nn.Module:
        return mlp([columns, self.hidden, self.hidden, 1], _DROPOUT)

    def make_examples(self, training: Training) -> Examples:
        graph = training.graph
        projected = self.project(graph)
        fold_count = self._fold_count(graph)
        parts = []
        for fold in training_folds(training, fold_count):
            chosen = torch.randperm(fold.hidden.num_edges)[: math.ceil(self.examples / fold_count)]
            positives = fold.hidden.edges[:, chosen]
            negatives = training.draw_negatives(
                fold.no_negatives, positives, _NEGATIVES_PER_POSITIVE
            )
            pairs = torch.cat([positives, negatives], dim=1)
            views = self.view_table(ViewContext(fold.graph, projected), pairs)
            labels = views.new_zeros(len(views))
            labels[: len(chosen)] = 1
            parts.append(Examples(views, labels, offsets=torch.zeros_like(labels)))
        return Examples.joined(parts)

    def _fold_count(self, graph: Graph) -> int:
        """As many as give `examples` positives, in a few passes over the edges at most."""
        folds_per_pass = min(FOLDS, graph.num_edges)
        wanted = math.ceil(self.examples * folds_per_pass / graph.num_edges)
        # Features make each fold cost much more than its pairs do.
        passes = _MOST_PASSES if graph.features is None else 1
        return min(wanted, passes * folds_per_pass)

    @classmethod
    def upgrade(
        cls, tensors: Tensors, settings: Settings, version: int
    ) -> tuple[Tensors, Settings]:
        if version == 1:
            return with_named_views(tensors, settings)
        return tensors, settings
