"""The distillation paper's inference study: inference.py DATASET [SETTING ...]

A request scores the test links of ten nodes. Its latency covers fetching the neighbourhoods and
features from memory, encoding and decoding. The teacher computes each layer only for the nodes that
the next one needs. Its accuracy is that of the same code on all test pairs, so it is trained first,
or taken from the cache. Latency does not depend on the weights, so the students stay untrained.
With the setting `untrained` the teacher does too, as befits a generated graph.
"""

import copy
import itertools
import sys
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path

import torch
from tables import table
from timing import median_seconds
from torch import Tensor, nn
from torch.nn.utils import prune

from lp_bench.graph import Csr, Features, Graph, Pairs, Stage
from lp_bench.graph.kernels.indexing import offsets, ranges
from lp_bench.graph.kernels.sparse import Pattern
from lp_bench.metrics import Ranks
from lp_bench.nn.layers import Linear
from lp_bench.runs.building import build_model, build_split, build_training, load_dataset
from lp_bench.runs.settings.config import job_and_folder, with_model
from lp_bench.runs.training.companions import NamedModel
from lp_bench.runs.training.hardware import Hardware

warnings.filterwarnings("ignore", ".*(quantiz|deprecated).*")
Encoder = Callable[[Tensor], Tensor]
NODES_PER_REQUEST = 10
REQUESTS = 100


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
    """[B] nodes -> their vectors, from their neighbourhoods alone."""
    x = model.inputs(graph)

    def encode(nodes: Tensor, depth: int = len(model.layers)) -> Tensor:
        needed, own, mean = neighbour_means(graph, nodes, fan_out)
        layer = model.layers[depth - 1]
        across = layer.neighbours.linear
        if depth > 1:
            h = encode(needed, depth - 1).relu()
            return layer.own(h[own]) + across(mean @ h)
        if isinstance(x, Csr):  # Sparse rows are cheaper to project than to average.
            return layer.own(x[nodes]) + across.add_bias_(mean @ across.product(x[needed]))
        return layer.own(x[nodes]) + across(mean @ x[needed])

    return encode


def graph_free(layers: nn.Module, x: Features) -> Encoder:
    """[B] nodes -> their vectors. Like the teacher, it gets features that are already scaled."""
    return lambda nodes: layers(x[nodes])


def quantized(model: nn.Module) -> nn.Module:
    """Dynamic int8 for every layer after the first, whose inputs may be sparse."""
    model = copy.deepcopy(model)
    for parent in [*model.layers[1:].modules(), *model.decoder.modules()]:
        for name, child in parent.named_children():
            if isinstance(child, Linear):
                plain = nn.Linear(*child.weight.shape, bias=child.bias is not None)
                plain.weight.data = child.weight.T.contiguous()
                plain.bias = child.bias
                setattr(parent, name, plain)
    return torch.ao.quantization.quantize_dynamic(model, {nn.Linear})


def pruned(model: nn.Module) -> nn.Module:
    """The smaller half of each weight matrix set to zero."""
    model = copy.deepcopy(model)
    for layer in model.modules():
        if isinstance(layer, Linear):
            prune.remove(prune.l1_unstructured(layer, "weight", 0.5), "weight")
    return model


def requests_of(test: Stage) -> list[Tensor]:
    """The [2, P] test links of each of some groups of nodes."""
    nodes = test.positives.unique()
    groups = nodes[torch.randperm(len(nodes))].split(NODES_PER_REQUEST)[:REQUESTS]
    return [test.positives[:, torch.isin(test.positives, group).any(0)] for group in groups]


def score(model: nn.Module, encode: Encoder, pairs: Tensor) -> Tensor:
    """[2, P] pairs -> [P] scores."""
    nodes, places = pairs.unique(return_inverse=True)
    return model.decoder(encode(nodes), Pairs(places, len(nodes)))


def main(dataset: str, settings: list[str]) -> None:
    trains = "untrained" not in settings
    words = [f"dataset={dataset}", *(word for word in settings if word != "untrained")]
    job, _ = job_and_folder(words, [str(Path(__file__).parent / "conf")])
    split = build_split(job, load_dataset(job), job.seed)
    training = build_training(job, split)
    names = ("teacher", "llp", "student")
    teacher, llp, student = (build_model(with_model(job, name), training).eval() for name in names)
    student.prepare(training.graph)
    if trains:
        named = NamedModel(with_model(job, "teacher"))
        teacher = named.fitted(split, Hardware.of(job.trainer), show=False).model

    test = split.stages.test
    graph = test.graph
    small = quantized(teacher)
    halved = pruned(teacher)
    methods = {
        "teacher": partial(score, teacher, local_teacher(teacher, graph)),
        "teacher, int8": partial(score, small, local_teacher(small, graph)),
        "teacher, 50% pruned": partial(score, halved, local_teacher(halved, graph)),
        "teacher, fan-out 15": partial(score, teacher, local_teacher(teacher, graph, 15)),
        "llp": partial(score, llp, graph_free(llp.encoder, llp.inputs(graph))),
        "student": partial(
            score, student, graph_free(student.encoder[1:], student.scaling(graph.features))
        ),
    }
    torch.manual_seed(0)
    requests = requests_of(test)
    with torch.no_grad():
        exact = teacher.score(graph, requests[0])
        torch.testing.assert_close(methods["teacher"](requests[0]), exact, atol=1e-3, rtol=1e-3)
        seconds = {}
        for name, method in methods.items():
            turns = itertools.cycle(requests)
            seconds[name] = median_seconds(lambda method=method, turns=turns: method(next(turns)))
        row = table(["Model", "Latency ms", "× llp", "Hits@20"])
        for name, latency in seconds.items():
            hits = ""
            if trains and name.startswith("teacher"):
                ranks = Ranks(*test.separate(methods[name](test.pairs)))
                hits = f"{100 * ranks.hits(20):.1f}"
            row(name, f"{1000 * latency:.2f}", f"{latency / seconds['llp']:.1f}", hits)


if __name__ == "__main__":
    main(sys.argv[1], sys.argv[2:])
