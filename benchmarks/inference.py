"""The distillation paper's inference study: inference.py [DATASET]

A request scores the test links of ten new nodes under split=production. Latency covers fetching
the neighbourhoods and features from memory, encoding and decoding. Accuracy is that of the same
code on all test pairs. The teacher computes each layer only for the nodes that the next one needs.
"""

import copy
import itertools
import sys
import tempfile
import warnings
from collections.abc import Callable

import torch
from splits import split_of
from tables import table
from timing import median_seconds
from torch import Tensor, nn
from torch.nn.utils import prune

import lp_bench
from lp_bench.graph import Csr, Graph
from lp_bench.graph.kernels.indexing import offsets, ranges
from lp_bench.graph.kernels.sparse import Pattern
from lp_bench.metrics import Ranks
from lp_bench.nn.layers import Linear

warnings.filterwarnings("ignore", ".*(quantiz|deprecated).*")
Encoder = Callable[[Tensor], Tensor]


def neighbour_means(graph: Graph, nodes: Tensor, fan_out: int | None) -> tuple[Tensor, Tensor, Csr]:
    """The nodes needed, the places of `nodes` among them, and the matrix that averages neighbours."""
    pattern = graph.adjacency.pattern
    degrees = pattern.sizes[nodes]
    taken = degrees if fan_out is None else degrees.clamp(max=fan_out)
    owner, slot = ranges(torch.zeros_like(taken), taken)
    if fan_out is not None:
        drawn = (torch.rand(len(slot)) * degrees[owner]).int()
        slot = torch.where(degrees[owner] > fan_out, drawn, slot)
    neighbours = pattern.col[pattern.ptr[nodes][owner] + slot]
    needed, place = torch.cat([nodes, neighbours]).unique(return_inverse=True)
    mean = Pattern(offsets(taken), place[len(nodes) :].int(), (len(nodes), len(needed)))
    return needed, place[: len(nodes)], Csr(mean, 1 / taken[owner])


def local_teacher(model: nn.Module, graph: Graph, fan_out: int | None = None) -> Encoder:
    def encode(nodes: Tensor, depth: int = len(model.layers)) -> Tensor:
        needed, own, mean = neighbour_means(graph, nodes, fan_out)
        layer, across = model.layers[depth - 1], model.layers[depth - 1].neighbours.linear
        if depth == 1:  # Sparse rows are cheaper to project than to average.
            x = graph.features
            return layer.own(x[nodes]) + across.shift(mean @ across.product(x[needed]))
        h = encode(needed, depth - 1).relu()
        return layer.own(h[own]) + across(mean @ h)

    return encode


def quantized(model: nn.Module) -> nn.Module:
    """Dynamic int8 for every layer with dense inputs. The first layer's sparse kernel stays."""
    model = copy.deepcopy(model)
    for parent in [m for part in (model.layers[1:], model.decoder) for m in part.modules()]:
        for name, child in parent.named_children():
            if isinstance(child, Linear):
                plain = nn.Linear(*child.weight.shape, bias=child.bias is not None)
                plain.weight.data, plain.bias = child.weight.T.contiguous(), child.bias
                setattr(parent, name, plain)
    return torch.ao.quantization.quantize_dynamic(model, {nn.Linear})


def pruned(model: nn.Module) -> nn.Module:
    """The smaller half of each weight matrix set to zero."""
    model = copy.deepcopy(model)
    for layer in (m for m in model.modules() if isinstance(m, Linear)):
        prune.remove(prune.l1_unstructured(layer, "weight", 0.5), "weight")
    return model


def main(dataset: str) -> None:
    with tempfile.TemporaryDirectory() as out:
        first = lp_bench.train("teacher", dataset, split="production", out=f"{out}/teacher")
        second = lp_bench.train(
            "llp", dataset, split="production", teacher=first.folder, out=f"{out}/llp"
        )
        teacher, student = (lp_bench.load_model(result.model_path) for result in (first, second))
    split = split_of(f"dataset={dataset}", "split=production")
    test = split.stages.test
    graph, new = test.graph, test.positives[split.new[test.positives]].unique()
    groups = new[torch.randperm(len(new))].split(10)[:-1]
    requests = [test.positives[:, torch.isin(test.positives, group).any(0)] for group in groups]
    small, halved = quantized(teacher), pruned(teacher)
    methods = {
        "teacher": (teacher, local_teacher(teacher, graph)),
        "teacher, int8": (small, local_teacher(small, graph)),
        "teacher, 50% pruned": (halved, local_teacher(halved, graph)),
        "teacher, fan-out 15": (teacher, local_teacher(teacher, graph, 15)),
        "student": (student, lambda nodes: student.encoder(graph.features[nodes])),
    }

    def score(name: str, pairs: Tensor) -> Tensor:
        (model, encode), (nodes, place) = methods[name], pairs.unique(return_inverse=True)
        z = encode(nodes)
        return model.decoder.mlp(z[place[0]] * z[place[1]]).squeeze(1)

    row, turns = (
        table(["Model", "Latency ms", "× student", "Hits@20", "AUC"]),
        itertools.cycle(requests),
    )
    with torch.inference_mode():
        torch.testing.assert_close(
            score("teacher", test.pairs), teacher.score_stage(test), atol=1e-3, rtol=1e-3
        )
        seconds = {
            name: median_seconds(lambda name=name: score(name, next(turns))) for name in methods
        }
        for name, latency in seconds.items():
            ranks = Ranks(*test.separate(score(name, test.pairs)))
            accuracy = (f"{100 * value:.1f}" for value in (ranks.hits(20), ranks.auc()))
            row(name, f"{1000 * latency:.3f}", f"{latency / seconds['student']:.1f}", *accuracy)


if __name__ == "__main__":
    main(sys.argv[1] if sys.argv[1:] else "cora")
