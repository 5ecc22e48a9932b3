"""`student`: a graph-free model that learns from every pair of a block of nodes at once."""

import math
from dataclasses import replace
from typing import Any

import torch
from torch import Tensor, nn

from lp_bench.checks import count, flag, number
from lp_bench.graph import Csr, Graph, Shape
from lp_bench.graph.kernels.sparse import at_least_single
from lp_bench.models.base import MAX_HIDDEN, Settings, check_layers
from lp_bench.models.embedding import encoder_bytes
from lp_bench.models.students.mlp import Student
from lp_bench.models.students.targets import label_targets, taught_targets
from lp_bench.nn.block_loss import block_loss
from lp_bench.nn.decoders import sources_and_targets
from lp_bench.nn.fast_paths import dense_product
from lp_bench.nn.node_encoder import FeatureScaling, node_encoder
from lp_bench.nn.schedules import with_one_cycle
from lp_bench.sampling import Sampler, Training
from lp_bench.sampling.blocks import Block, BlockSampler

MAX_BLOCK = 16_384
_FIRST_OFFSET = -11.0
_DENSE_SHARE = 0.2  # With more non-zeros than this, a block's dense product is the faster one.
_DENSE_CELLS = 2**26
_NEIGHBOURS_PER_STEP_FACTOR = 3
_STEP_FACTORS = (5.0, 8.0)
_ADAM_BETAS = (0.9, 0.95)
_WEIGHT_DECAY = 0.01


def _usual_step_factor(graph: Graph) -> float:
    mean_degree = 2 * graph.num_edges / len(graph.present_nodes)
    lowest, highest = _STEP_FACTORS
    return min(max(mean_degree / _NEIGHBOURS_PER_STEP_FACTOR, lowest), highest)


class InnerProductStudent(Student):
    """score = <z_u, z_v> with z = MLP(x), so any nearest-neighbour index can serve it.

    A step scores all pairs of a block of nodes in one matrix product, so each node is an anchor with
    the whole block as its context. The loss is binary cross-entropy against `taught_targets`, or
    without a teacher against the labels.

    Args:
        layers: The depth of the MLP.
        width: That of its hidden layers. `hidden` is the width of z.
        block: The nodes in a step.
        step_factor: Training takes this many times √E steps. Unset: a third of the mean degree,
            from 5 to 8, as a node with more neighbours has more to learn.
        target_weight: How many unlinked pairs a target of 1 counts for.
        standardize: Whether the features' columns are standardised, and not weighted by their
            rarity. Unset: if the features are dense.
    """

    needs_teacher = False
    loss_names = ("bce",)

    def __init__(
        self,
        shape: Shape,
        layers: int,
        width: int,
        block: int,
        target_weight: float,
        standardize: bool | None,
        hidden: int,
        dropout: float,
        input_dropout: float,
        lr: float,
        step_factor: float | None,
        epochs: int,
        monitor: str,
    ) -> None:
        super().__init__(
            shape,
            layers=1,
            hidden=hidden,
            normalize="none",
            lr=lr,
            step_factor=step_factor,
            epochs=epochs,
            monitor=monitor,
        )
        parts = 2 if shape.directed else 1
        count("hidden", hidden, least=2 * parts, most=MAX_HIDDEN)
        widths = [count("model.width", width, most=MAX_HIDDEN)] * (check_layers(layers) - 1)
        self.block = count("model.block", block, least=2, most=MAX_BLOCK)
        self.target_weight = number("model.target_weight", target_weight)
        self.standardize = None if standardize is None else flag("model.standardize", standardize)
        self.encoder = node_encoder(
            [shape.num_features, *widths, hidden], dropout, input_dropout, bool(standardize), parts
        )
        #: Added to the scores in the loss, as few pairs are links. It changes no ranking.
        self.offset = nn.Parameter(torch.tensor(_FIRST_OFFSET))

    @classmethod
    def training_bytes(cls, shape: Shape, settings: Settings) -> int:
        return encoder_bytes(shape, settings["width"], layers=1)

    @property
    def scaling(self) -> FeatureScaling:
        """The encoder's first layer."""
        layer = self.encoder[0]
        assert isinstance(layer, FeatureScaling)
        return layer

    @property
    def encodes_alike_in_training(self) -> bool:
        return False

    def saved_settings(self) -> Settings:
        return {"standardize": self.scaling.standardize, "step_factor": self.step_factor}

    def prepare(self, graph: Graph) -> None:
        features = graph.features
        assert features is not None
        if self.step_factor is None:
            self.step_factor = _usual_step_factor(graph)
        if self.standardize is None:
            self.scaling.standardize = not isinstance(features, Csr)
        self.scaling.fit(features if graph.present is None else features[graph.present_nodes])

    def sampler(self, training: Training) -> Sampler:
        """The teacher is asked here, once. Its answers serve all steps."""
        graph = training.graph
        if self.has_teacher:
            targets = taught_targets(self.teacher_copy(graph.device), graph)
        else:
            targets = label_targets(graph)
        blocks = BlockSampler(self._with_scaled_features(graph), targets, self.block)
        return self.in_epochs(blocks, graph)

    def _with_scaled_features(self, graph: Graph) -> Graph:
        """The graph with the output of the encoder's first layer, which no step changes."""
        x = self.scaling(graph.features)
        cells = math.prod(x.shape)
        if isinstance(x, Csr) and _DENSE_SHARE * cells < x.nnz and cells <= _DENSE_CELLS:
            x = x.to_dense()
        return replace(graph, features=x)

    def loss(self, batch: Block) -> Tensor:  # type: ignore[override]
        z = self.encoder[1:](batch.graph.features)
        space = batch.graph.space
        rows, columns = batch.pairs
        targets = batch.targets
        if space.bipartite:
            first_target = space.targets.start
            sources = z[:first_target]
            contexts = z[first_target:]
            from_sources = rows < first_target
            rows = rows[from_sources]
            columns = columns[from_sources] - first_target
            targets = targets[from_sources]
        elif space.directed:
            sources, contexts = sources_and_targets(z)
        else:
            sources = z
            contexts = z
        logits = dense_product(sources, contexts.T, self.offset.expand(len(contexts)))
        return block_loss(
            at_least_single(logits),
            rows * len(contexts) + columns,
            targets,
            self.target_weight,
            without_diagonal=not space.bipartite,
        )

    def configure_optimizers(self) -> Any:
        weights = [weight for weight in self.parameters() if weight.requires_grad]
        groups: list[dict[str, Any]] = [
            {"params": [weight for weight in weights if weight.dim() > 0]},
            {"params": [weight for weight in weights if weight.dim() == 0], "weight_decay": 0.0},
        ]
        optimizer = torch.optim.AdamW(
            groups, self.lr, _ADAM_BETAS, weight_decay=_WEIGHT_DECAY, fused=True
        )
        return with_one_cycle(optimizer, self.trainer.estimated_stepping_batches)
