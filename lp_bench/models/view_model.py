"""What `fusion` and `ranker` share: named views of a pair, and a small trained head on them."""

from abc import abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits

from lp_bench.checks import choice, count
from lp_bench.errors import require
from lp_bench.graph import Graph, Pairs, Shape, Stage
from lp_bench.graph.kernels.chunks import items_at_once
from lp_bench.graph.views import ViewContext, ViewSelection
from lp_bench.graph.views.basis import FeatureBasis, ProjectedFeatures
from lp_bench.graph.views.feature_forms import smoothed_form
from lp_bench.graph.views.selection import ViewEntry
from lp_bench.graph.views.structure import tie_broken_order
from lp_bench.metrics.lists import is_list_metric
from lp_bench.models.base import LinkPredictor, Settings, check_hidden
from lp_bench.models.view_validation import ListValidation, PairValidation
from lp_bench.nn.schedules import with_one_cycle
from lp_bench.sampling import Training
from lp_bench.sampling.examples import Examples, ExampleSampler

_MOST_DEVIATIONS = 8  # Standardised views are cut off here, so that no outlier decides a score.
_CONSTANT_SPREAD = 1e-5
_HEAD_ROWS = 2**13
_HEAD_ROW_BYTES = 2**13
_PROBED_EDGES = 16
_WEIGHT_DECAY = 0.05


class ViewModel(LinkPredictor):
    """logit = head(standardised views of the pair).

    A subclass supplies the head and the examples. `prepare` settles which views apply to the
    graph and builds the head, and `sampler` computes the views of all examples once.

    Args:
        views: The views, each a name or a mapping with `name` and the view's settings.
        extra_views: More of them, such as a user's own.
        without: Groups of views to leave out.
        hidden: The width of the head.
        examples: The most hidden edges to learn from.
        first_end: Which end of a pair the views take first: the one of lower `degree`, or with
            `side`, the source where the graph is bipartite.
    """

    chunk_size = 2**18
    prefers_shortlists = False
    passes_per_epoch = 1

    def __init__(
        self,
        shape: Shape,
        views: Sequence[ViewEntry],
        extra_views: Sequence[ViewEntry],
        without: Sequence[str],
        hidden: int,
        examples: int,
        first_end: str,
        **settings: Any,
    ) -> None:
        super().__init__(shape, **settings)
        for name in ("loss", "negatives_per_positive", "weight_decay"):
            require(
                name not in settings, f"This model fixes its own {name}: leave out model.{name}."
            )
        lists = {"views": views, "extra_views": extra_views, "without": without}
        for name, value in lists.items():
            is_list = isinstance(value, Sequence) and not isinstance(value, str)
            require(is_list, f"model.{name} must be a list: write model.{name}=[{value}].")
        self.views = ViewSelection.parse([*views, *extra_views], without)
        self.without = list(without)
        self.hidden = check_hidden(hidden)
        self.examples = count("model.examples", examples, most=2**22)
        self.first_end = choice("model.first_end", first_end, ("side", "degree"))
        basis = FeatureBasis.zeros(shape.num_nodes, shape.num_features)
        self.basis = _constants(basis._asdict())
        self._validations: dict[Stage, PairValidation | ListValidation] = {}
        self.fit_to_views()

    @abstractmethod
    def make_head(self, columns: int) -> nn.Module:
        """A module from [P, columns] standardised views to [P, 1] logits."""

    @abstractmethod
    def make_examples(self, training: Training) -> Examples:
        """The examples to learn from, with their views not yet standardised."""

    def fit_to_views(self) -> None:
        """Size the head to the views. Only those of a saved or prepared model have columns yet."""
        columns = len(self.views.column_names)
        device = self.basis["idf"].device
        self.head = self.make_head(max(columns, 1)).to(device).train(self.training)
        statistics = {
            "mean": torch.zeros(columns),
            "scale": torch.ones(columns),
            "typical": torch.zeros(columns),  # The standardised views of a typical negative.
        }
        self.statistics = _constants(statistics).to(device)

    def saved_settings(self) -> Settings:
        return {"views": self.views.saved(), "extra_views": []}

    @property
    def tells_direction(self) -> bool:
        return True

    @property
    def allows_renumbering(self) -> bool:
        return True

    def why_not_new_nodes(self) -> None:
        """Nothing is learned about single nodes."""

    def approximations(self, graph: Graph) -> list[str]:
        return self.views.approximations(graph)

    # Scoring.

    def project(self, graph: Graph) -> ProjectedFeatures | None:
        """The graph's features in the learned basis. Graphs with the same nodes can share them."""
        if graph.features is None:
            return None
        basis = FeatureBasis(*(self.basis[name].float() for name in FeatureBasis._fields))
        with single_precision(graph.device):
            return basis.project(graph.features)

    def encode(self, graph: Graph) -> ViewContext:
        require(bool(self.views.column_names), "This model has no weights yet: train it first.")
        return ViewContext(graph, self.project(graph))

    @torch.no_grad()
    def view_table(self, context: ViewContext, pairs: Tensor) -> Tensor:
        """[2, P] pairs, written either way -> [P, V] views, named by `views.column_names`."""
        if not pairs.numel():
            return self.statistics["mean"].new_empty(0, len(self.statistics["mean"])).float()
        with single_precision(pairs.device):
            chunks = self._oriented(context, pairs).split(self.chunk_size, dim=1)
            size = context.graph.num_nodes
            tables = [self.views.compute(context, Pairs(chunk, size)) for chunk in chunks]
        return tables[0] if len(tables) == 1 else torch.cat(tables)

    def _oriented(self, context: ViewContext, pairs: Tensor) -> Tensor:
        """The graph tells the two ends of a pair apart, and never how the pair was written.

        With direction, the source is the first.
        """
        space = context.graph.space
        if space.directed:
            return pairs
        if space.bipartite and self.first_end == "side":
            return space.canonical(pairs)
        order = tie_broken_order(context).take(pairs)
        return torch.where(order[0] > order[1], pairs.flip(0), pairs)

    def standardized(self, views: Tensor) -> Tensor:
        """[P, V] views as deviations from their means over the training examples."""
        deviations = (views - self.statistics["mean"]).mul_(self.statistics["scale"])
        return deviations.clamp_(-_MOST_DEVIATIONS, _MOST_DEVIATIONS)

    def logits(self, views: Tensor) -> Tensor:
        """[P, V] views -> [P] scores."""
        size = items_at_once(views.device, _HEAD_ROWS, _HEAD_ROW_BYTES)
        with torch.autocast(views.device.type, enabled=False):
            parts = [self.head(self.standardized(part)) for part in views.split(size)]
        return torch.cat(parts).squeeze(1)

    def decode(self, encoding: ViewContext, pairs: Pairs) -> Tensor:
        return self.logits(self.view_table(encoding, pairs.index))

    def retrieval_vectors(self, encoding: ViewContext) -> Tensor | None:
        """[N, D] the features, averaged over each neighbourhood."""
        if not any(chosen.view.needs_features for chosen in self.views.chosen):
            return None
        # Two kinds of node have different features, so there is nothing for them to agree on.
        form = "principal" if encoding.graph.space.bipartite else "aligned"
        with single_precision(encoding.graph.device):
            return smoothed_form(encoding, form, 1)

    def contributions(
        self, encoding: ViewContext, pairs: Pairs, steps: int = 16
    ) -> dict[str, Tensor]:
        """Each group's [P] share of the gap between a pair's score and a typical negative's.

        The shares are integrated gradients (Sundararajan et al., 2017) over `steps` points.
        """
        typical = self.statistics["typical"]
        gap = self.standardized(self.view_table(encoding, pairs.index)) - typical
        slope = torch.zeros_like(gap)
        for step in range(steps):
            with torch.enable_grad():
                point = (typical + gap * ((step + 0.5) / steps)).requires_grad_()
                slope += torch.autograd.grad(self.head(point).sum(), point)[0]
        groups = self.views.column_groups
        shares = {group: gap.new_zeros(len(pairs)) for group in [*groups, *self.without]}
        for group, column in zip(groups, (gap * slope / steps).T, strict=True):
            shares[group] += column
        return shares

    # Training.

    @torch.no_grad()
    def prepare(self, graph: Graph) -> None:
        """Learn the basis of the features, settle the views, and build the head."""
        with single_precision(graph.device):
            if graph.features is not None:
                features = graph.features
                if graph.present is not None:
                    features = features[graph.present_nodes]
                basis = FeatureBasis.of(features, len(self.basis["spread"]))
                for name, value in basis._asdict().items():
                    self.basis[name].copy_(value)
            # A few edges are enough to find out which columns each view has.
            in_probe = torch.zeros(graph.num_nodes, dtype=torch.bool, device=graph.device)
            in_probe[graph.edges[:, :_PROBED_EDGES]] = True
            probe = graph.subgraph(in_probe)
            context = ViewContext(probe, self.project(probe))
            pairs = Pairs(probe.edges, probe.num_nodes)
            self.views = self.views.adapted_to(graph).with_columns(context, pairs)
        self.fit_to_views()

    @torch.no_grad()
    def sampler(self, training: Training) -> ExampleSampler:
        """Compute the examples, and learn from them how to standardise the views."""
        with single_precision(self.device):
            examples = self.make_examples(training.to(self.device))
        views = examples.views
        mean = views.mean(0)
        spread = views.std(0, correction=0)
        self.statistics["mean"].copy_(mean)
        self.statistics["scale"].copy_(torch.where(spread > _CONSTANT_SPREAD, 1 / spread, 0))
        for part in views.split(_HEAD_ROWS):
            part.copy_(self.standardized(part))
        negative = 1 - examples.labels
        self.statistics["typical"].copy_(negative @ views / negative.sum().clamp(min=1))
        examples = examples._replace(views=views.contiguous())
        return ExampleSampler(examples, self.batch_size, self.passes_per_epoch)

    def loss(self, batch: Examples) -> Tensor:  # type: ignore[override]
        """Binary cross-entropy."""
        logits = self.head(batch.views).squeeze(1) + batch.offsets
        return binary_cross_entropy_with_logits(logits, batch.labels.to(logits.dtype))

    def configure_optimizers(self) -> Any:
        """AdamW, whose rate rises over the first tenth of the steps and then falls as a cosine."""
        weights = self.head.parameters()
        optimizer = torch.optim.AdamW(weights, self.lr, weight_decay=_WEIGHT_DECAY, fused=True)
        return with_one_cycle(optimizer, self.trainer.estimated_stepping_batches)

    @torch.no_grad()
    def validation_score(self, stage: Stage, monitor: str) -> float:
        """The views of the validation pairs are computed once, so an epoch pays for the head only."""
        if stage not in self._validations:
            kind = ListValidation if is_list_metric(monitor) else PairValidation
            with single_precision(self.device):
                self._validations = {stage: kind(self, stage, monitor)}
        validation = self._validations[stage]
        return validation.metric(self.logits(validation.views))

    @torch.no_grad()
    def score_stage(self, stage: Stage) -> Tensor:
        """Uses the views that validation left, if they are those of this whole stage."""
        validation = self._validations.pop(stage, None)
        if isinstance(validation, PairValidation) and validation.stage is stage:
            return self.logits(validation.views.to(self.device))
        return super().score_stage(stage)


@contextmanager
def single_precision(device: torch.device) -> Iterator[None]:
    """Views are float32, whatever precision the Trainer has set for the head."""
    with torch.autocast(device.type, enabled=False), ExitStack() as stack:
        default = torch.get_default_dtype()
        if default != torch.float32:
            stack.callback(torch.set_default_dtype, default)
            torch.set_default_dtype(torch.float32)
        yield


def _constants(tensors: dict[str, Tensor]) -> nn.ParameterDict:
    """Saved with the model. As buffers, DDP would send them to every process in every step."""
    frozen = {name: nn.Parameter(value, requires_grad=False) for name, value in tensors.items()}
    return nn.ParameterDict(frozen)
