"""Examples whose views are computed once, from graphs with some of the edges hidden."""

import math
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import torch
from torch import Tensor

from lp_bench.graph import Graph
from lp_bench.sampling.samplers import Sampler, rank_and_workers
from lp_bench.sampling.training import Training

FOLDS = 10
_LEAST_STEPS = 19  # Of a pass over the examples.
#: The shares of a history's rows that its earlier cuts keep.
CUTS = (0.84, 0.76, 0.68, 0.6, 0.52, 0.44)
_HORIZON = 0.2  # The rows that are sought after a cut, as a share of those before it.


class Fold(NamedTuple):
    """A message graph, and the `hidden` links that a model should find from it.

    The links of `no_negatives` are not to be learned as unlinked pairs.
    """

    graph: Graph
    hidden: Graph
    no_negatives: Graph


def training_folds(training: Training, count: int) -> Iterable[Fold]:
    """With times, folds whose hidden links came after their graphs. Otherwise `count` random ones.

    A random edge has later rows around it, which a link that is really still to come never has.
    """
    if training.graph.history is not None:
        cuts = list(earlier_cuts(training.graph))
        if cuts:  # Otherwise nearly all rows have one time, and there is no order to respect.
            return cuts
    return hidden_folds(training, count)


def earlier_cuts(graph: Graph) -> Iterator[Fold]:
    """The graph as it stood at earlier times, each with the links of the rows that followed."""
    history = graph.history
    assert history is not None
    for share in CUTS:
        cut = history.rows_before(int(share * len(history)))
        if not cut:
            continue
        past = graph.until(cut)
        following = history.pairs[:, cut : cut + math.ceil(_HORIZON * cut)]
        assert past.present is not None
        sought = past.present[following].all(0)
        if not graph.repeats:
            sought &= ~past.has_edges(following)
        if not sought.any():
            continue
        hidden = past.with_edges(following[:, sought])
        seen = hidden.edges if graph.repeats else torch.cat([past.edges, hidden.edges], dim=1)
        yield Fold(past, hidden, past.with_edges(seen))


def hidden_folds(training: Training, count: int) -> Iterator[Fold]:
    """`count` folds that each hide a tenth of the edges. Ten in a row hide every edge once.

    Where new nodes are expected at test time, each fold also makes some nodes look new.
    """
    graph = training.graph
    folds = min(FOLDS, graph.num_edges)
    for number in range(count):
        if number % folds == 0:
            fold_of_edge = torch.randperm(graph.num_edges, device=graph.device) % folds
        hidden = fold_of_edge == number % folds
        visible = ~hidden
        if arrivals := training.arrivals:
            new = torch.rand(graph.num_nodes, device=graph.device) < arrivals.share
            unseen = torch.rand(graph.num_edges, device=graph.device) >= arrivals.visible
            visible &= ~(new[graph.edges].any(0) & unseen)
        yield Fold(graph.keep_edges(visible), graph.keep_edges(hidden), graph)


class Examples(NamedTuple):
    """The [P, V] views of P pairs, their [P] labels of 0 and 1, and [P] offsets for their logits.

    Where only one in n negatives of some kind is an example, all examples of that kind have the
    offset log n. The logits without it then stay the log-odds among all pairs.
    """

    views: Tensor
    labels: Tensor
    offsets: Tensor

    @classmethod
    def joined(cls, parts: list["Examples"]) -> "Examples":
        """All the examples of `parts`."""
        return cls(*(torch.cat(tensors) for tensors in zip(*parts, strict=True)))


class ExampleSampler(Sampler):
    """Shuffled batches that hold every example `passes` times an epoch, or more on a small graph."""

    def __init__(self, examples: Examples, batch_size: int, passes: int) -> None:
        self.examples = examples
        self.batch_size = min(batch_size, len(examples.labels))
        self.steps = passes * max(math.ceil(len(examples.labels) / batch_size), _LEAST_STEPS)

    def __len__(self) -> int:
        return self.steps

    def __iter__(self) -> Iterator[Examples]:
        """Under DDP, each process draws its own share of every batch."""
        _, workers = rank_and_workers()
        total = len(self.examples.labels)
        size = math.ceil(self.batch_size / workers)
        order = torch.randperm(max(self.steps * size, total)) % total
        for rows in order.to(self.examples.labels.device).split(size)[: self.steps]:
            yield Examples(*(tensor.index_select(0, rows) for tensor in self.examples))
