"""Fusion: many untrained views of a pair, and a small trained head."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from lp_bench.checks import choice, count
from lp_bench.errors import require
from lp_bench.graph import Graph, Pairs, Shape
from lp_bench.graph.graph import Features
from lp_bench.graph.similarity.views import Basis, ContentViews, StructureViews
from lp_bench.graph.similarity.views.structure import walk_length
from lp_bench.models.base import LinkPredictor, check_hidden
from lp_bench.nn.layers import mlp

GROUPS = (
    *("degrees", "clustering", "components", "common_neighbours", "walks"),
    *("own_features", "neighbour_features", "typicality"),
)
MAX_VIEWS = 128
_FOLDS, _NEGATIVES, _MOST_ROUNDS = 10, 3, 3
_BATCH, _EPOCHS, _LEAST_STEPS = 1024, 16, 300


class Views(NamedTuple):
    structure: StructureViews
    content: ContentViews | None

    def __call__(self, pairs: Pairs) -> tuple[list[str], Tensor]:
        """The group of each view, and the [P, V] views."""
        pairs = self.structure.oriented(pairs)
        found = [*self.structure(pairs), *(self.content(pairs) if self.content else ())]
        return [group for group, _ in found], torch.stack([values for _, values in found], dim=1)


class Fusion(LinkPredictor):
    """logit = MLP(views of the pair).

    Training hides a tenth of the edges at a time. They are the positives, and their views come
    from the graph without them, so that they look like links that are really missing.
    """

    chunk_size = 2**18

    def __init__(
        self,
        shape: Shape,
        hidden: int = 64,
        examples: int = 32_000,
        without: Sequence[str] = (),
        **settings: Any,
    ) -> None:
        super().__init__(shape, **settings)
        self.examples = count("model.examples", examples, most=2**22)
        require(not isinstance(without, str), "model.without must be a list, such as [walks].")
        self.without = [choice("view in model.without", name, GROUPS) for name in without]
        self.head = mlp([MAX_VIEWS, check_hidden(hidden), hidden, 1], 0.1).requires_grad_(False)
        width, rank = shape.num_features, Basis.rank(shape.num_nodes, shape.num_features)
        sizes = {"idf": [width], "directions": [width, rank], "centre": [rank], "spread": [rank]}
        sizes |= {"mean": [MAX_VIEWS], "scale": [MAX_VIEWS], "typical": [MAX_VIEWS], "length": []}
        self.learned = nn.ParameterDict(
            {
                name: nn.Parameter(torch.zeros(size), requires_grad=False)
                for name, size in sizes.items()
            }
        )

    @property
    def basis(self) -> Basis:
        return Basis(*(self.learned[name].float() for name in Basis._fields))

    def encode(self, graph: Graph, projected: tuple[Features, Tensor] | None = None) -> Views:
        with torch.autocast(graph.device.type, enabled=False):
            structure = StructureViews(graph, int(self.learned["length"]))
            if graph.features is None:
                return Views(structure, None)
            projected = projected or ContentViews.project(graph, self.basis)
            return Views(structure, ContentViews(graph, self.basis, projected))

    def standardized(self, views: Tensor) -> Tensor:
        padded = nn.functional.pad(views, (0, MAX_VIEWS - views.shape[1]))
        return ((padded - self.learned["mean"]) * self.learned["scale"]).clamp_(-8, 8)

    def decode(self, encoding: Views, pairs: Pairs) -> Tensor:
        with torch.autocast(self.device.type, enabled=False):
            parts = encoding(pairs)[1].split(2**13)
            return torch.cat([self.head(self.standardized(part)) for part in parts]).squeeze(1)

    def folds(self, graph: Graph) -> Iterator[tuple[Graph, Tensor]]:
        """Graphs with some edges hidden, each with [2, P] of those edges to learn from."""
        size, device = graph.num_edges, graph.device
        folds = min(_FOLDS, size)
        rounds = min(-(-self.examples * folds // size), _MOST_ROUNDS * folds)
        if graph.features is not None:  # Features make each fold cost much more than its pairs do.
            rounds = min(rounds, folds)
        for turn in range(rounds):
            if turn % folds == 0:
                fold = torch.randperm(size, device=device) % folds
            targets = hidden = fold == turn % folds
            if self.arrivals:
                new = torch.rand(graph.num_nodes, device=device) < self.arrivals.share
                unseen = torch.rand(size, device=device) >= self.arrivals.visible
                hidden = targets | (new[graph.edges].any(0) & unseen)
            positives = graph.edges[:, targets]
            chosen = torch.randperm(positives.shape[1])[: -(-self.examples // rounds)]
            yield graph.keep_edges(~hidden), positives[:, chosen]

    def prepare(self, graph: Graph) -> None:
        self.learned["length"].fill_(walk_length(graph))
        projected = None
        if graph.features is not None:
            for name, value in Basis.of(graph.features)._asdict().items():
                self.learned[name].copy_(value)
            projected = ContentViews.project(graph, self.basis)
        views, labels = [], []
        for rest, positives in self.folds(graph):
            negatives = graph.non_edges.sample(_NEGATIVES * positives.shape[1])
            pairs = Pairs(torch.cat([positives, negatives], dim=1), graph.num_nodes)
            groups, found = self.encode(rest, projected)(pairs)
            views.append(found)
            labels.append(torch.arange(len(pairs), device=graph.device) < positives.shape[1])
        x, y = torch.cat(views), torch.cat(labels)
        used, spread = torch.tensor([g not in self.without for g in groups]).to(y), x.std(0)
        self.learned["mean"][: len(groups)] = x.mean(0)
        self.learned["scale"][: len(groups)] = torch.where(used & (spread > 1e-5), 1 / spread, 0)
        x = self.standardized(x)
        self.learned["typical"].copy_(x[~y].mean(0))
        self.fit_head(x, y.float())

    def fit_head(self, x: Tensor, y: Tensor) -> None:
        steps = max(_EPOCHS * len(x) // _BATCH, _LEAST_STEPS)
        weights = self.head.requires_grad_().parameters()
        optimizer = torch.optim.AdamW(weights, self.lr, weight_decay=0.05, fused=True)
        schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, self.lr, steps, pct_start=0.1)
        for _ in range(steps):
            batch = torch.randint(len(x), (min(_BATCH, len(x)),), device=x.device)
            logits = self.head(x.index_select(0, batch)).squeeze(1)
            nn.functional.binary_cross_entropy_with_logits(logits, y[batch]).backward()
            optimizer.step()
            optimizer.zero_grad()
            schedule.step()
        self.head.requires_grad_(False)

    def contributions(self, encoding: Views, pairs: Pairs, steps: int = 16) -> dict[str, Tensor]:
        """Each group's share of the gap from a typical unlinked pair's score (integrated gradients)."""
        groups, views = encoding(pairs)
        typical = self.learned["typical"]
        gap = self.standardized(views) - typical
        slope = torch.zeros_like(gap)
        for part in range(steps):
            with torch.enable_grad():
                point = (typical + gap * ((part + 0.5) / steps)).requires_grad_()
                slope += torch.autograd.grad(self.head(point).sum(), point)[0]
        shares = gap * slope / steps
        return {
            group: shares[:, [i for i, name in enumerate(groups) if name == group]].sum(1)
            for group in dict.fromkeys(groups)
        }
