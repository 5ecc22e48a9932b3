"""A `seal` epoch on Cora beside the recipe of PyG's examples/seal_link_pred.py, in CPU seconds.

Both have the same split, two hops without a cap, three layers of 32, the same k and 32 subgraphs
in a step, and an epoch includes validation. The recipe extracts its subgraphs once, with fixed
negatives, and that is timed apart. Our epoch draws new negatives and extracts everything again.
"""

import math
import statistics
import tempfile
import time
from collections.abc import Callable

import numpy as np
import torch
from scipy.sparse.csgraph import shortest_path
from sklearn.metrics import roc_auc_score
from tables import table
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits, one_hot
from torch_geometric.data import Data, InMemoryDataset
from torch_geometric.loader import DataLoader
from torch_geometric.nn import GCNConv, SortAggregation
from torch_geometric.utils import k_hop_subgraph, to_scipy_sparse_matrix, to_undirected

import lp_bench
from lp_bench.cli.process import keep_freed_memory
from lp_bench.data import bundled
from lp_bench.data.splits import RandomSplit
from lp_bench.graph import Graph

HOPS = 2
HIDDEN = 32
SUBGRAPHS_PER_STEP = 32
SHARES = {"valid": 0.05, "test": 0.1}
TIMED_EPOCHS = 2
ROUNDS = 3
EPOCHS_OF_THE_EXAMPLE = 50


def distances(edge_index: Tensor, size: int, source: int, blocked: int) -> np.ndarray:
    open_edges = edge_index[:, (edge_index != blocked).all(0)]
    matrix = to_scipy_sparse_matrix(open_edges, num_nodes=size).tocsr()
    return shortest_path(matrix, directed=False, unweighted=True, indices=source)


def labelled_subgraph(arcs: Tensor, num_nodes: int, pair: list[int], label: float) -> Data:
    nodes, edge_index, ends, _ = k_hop_subgraph(pair, HOPS, arcs, True, num_nodes)
    edge_index = edge_index[:, ~torch.isin(edge_index, ends).all(0)]
    u, v = ends.tolist()
    from_u = torch.from_numpy(distances(edge_index, len(nodes), u, v))
    from_v = torch.from_numpy(distances(edge_index, len(nodes), v, u))
    half = ((from_u + from_v) / 2).floor()
    z = 1 + torch.minimum(from_u, from_v) + half * (from_u + from_v - half - 1)
    z = z.nan_to_num(0, 0, 0).long()
    z[ends] = 1
    return Data(z=z, edge_index=edge_index, y=label, num_nodes=len(nodes))


def extracted(graph: Graph, positives: Tensor, negatives: Tensor) -> list[Data]:
    arcs = to_undirected(graph.edges)
    return [
        labelled_subgraph(arcs, graph.num_nodes, pair, label)
        for pairs, label in ((positives, 1.0), (negatives, 0.0))
        for pair in pairs.T.tolist()
    ]


def loader(subgraphs: list[Data], num_labels: int, shuffle: bool) -> DataLoader:
    stored = InMemoryDataset()
    stored.data, stored.slices = stored.collate(
        [Data(one_hot(data.z, num_labels).float(), data.edge_index, y=data.y) for data in subgraphs]
    )
    return DataLoader(stored, SUBGRAPHS_PER_STEP, shuffle)


class Dgcnn(nn.Module):
    def __init__(self, num_labels: int, k: int) -> None:
        super().__init__()
        inputs = [num_labels, HIDDEN, HIDDEN, HIDDEN]
        outputs = [HIDDEN, HIDDEN, HIDDEN, 1]
        self.convs = nn.ModuleList(map(GCNConv, inputs, outputs))
        self.pool = SortAggregation(k)
        self.head = nn.Sequential(
            nn.Conv1d(1, 16, sum(outputs), stride=sum(outputs)),
            nn.ReLU(),
            nn.MaxPool1d(2),
            nn.Conv1d(16, 32, 5),
            nn.ReLU(),
            nn.Flatten(),
            nn.Linear(32 * (k // 2 - 4), 128),
            nn.ReLU(),
            nn.Dropout(0.5),
            nn.Linear(128, 1),
        )

    def forward(self, data: Data) -> Tensor:
        states = [data.x]
        for conv in self.convs:
            states.append(conv(states[-1], data.edge_index).tanh())
        pooled = self.pool(torch.cat(states[1:], dim=1), data.batch)
        return self.head(pooled[:, None]).squeeze(1)


class Recipe:
    """Making it extracts the subgraphs of training and validation."""

    def __init__(self) -> None:
        valid = RandomSplit(bundled.load("cora"), **SHARES).stages.valid
        graph = valid.graph
        training = extracted(graph, graph.edges, graph.non_edges.sample(graph.num_edges))
        validation = extracted(graph, valid.positives, valid.negatives)
        num_labels = 1 + max(int(data.z.max()) for data in training + validation)
        sizes = sorted(data.num_nodes for data in training)
        self.k = sizes[math.ceil(0.6 * len(sizes)) - 1]
        self.training = loader(training, num_labels, shuffle=True)
        self.validation = loader(validation, num_labels, shuffle=False)
        self.model = Dgcnn(num_labels, self.k)
        self.optimizer = torch.optim.Adam(self.model.parameters(), lr=1e-4)

    def epoch(self) -> float:
        self.model.train()
        for data in self.training:
            self.optimizer.zero_grad()
            binary_cross_entropy_with_logits(self.model(data), data.y).backward()
            self.optimizer.step()
        self.model.eval()
        with torch.no_grad():
            scored = [(data.y, self.model(data)) for data in self.validation]
        return roc_auc_score(*map(torch.cat, zip(*scored, strict=True)))


def our_job(k: int, epochs: int) -> None:
    settings = {
        "hops": HOPS,
        "max_nodes_per_hop": 2708,
        "features": False,
        "layers": 3,
        "hidden": HIDDEN,
        "pooled_nodes": k,
        "lr": 1e-4,
        "batch_size": SUBGRAPHS_PER_STEP // 2,
        "epochs": epochs,
    }
    dotted = {f"model.{name}": value for name, value in settings.items()}
    dotted |= {f"split.{name}": share for name, share in SHARES.items()}
    with tempfile.TemporaryDirectory() as folder:
        lp_bench.train("seal", "cora", out=folder, page=False, **dotted)


def cpu_seconds(call: Callable[..., object], *arguments: int) -> float:
    start = time.process_time()
    call(*arguments)
    return time.process_time() - start


def main() -> None:
    keep_freed_memory()  # As the command line does. Both sides gain from it.
    torch.set_num_threads(1)
    torch.manual_seed(0)
    start = time.process_time()
    recipe = Recipe()
    extraction = time.process_time() - start
    recipe.epoch()  # The first epoch of either side fills caches, and is left out.
    our_job(recipe.k, 1)

    their_epochs = []
    our_epochs = []
    for _ in range(ROUNDS):
        their_epochs.append(cpu_seconds(recipe.epoch))
        longer = cpu_seconds(our_job, recipe.k, 1 + TIMED_EPOCHS)
        shorter = cpu_seconds(our_job, recipe.k, 1)
        our_epochs.append((longer - shorter) / TIMED_EPOCHS)
    theirs = statistics.median(their_epochs)
    ours = statistics.median(our_epochs)

    print(f"k = {recipe.k}. The recipe's extraction took {extraction:.1f} s.\n")
    row = table(["The recipe's extraction", "Recipe s", "lp_bench s", "Ratio"])
    shares = {
        "Not counted": 0,
        "Spread over its 50 epochs": 1 / EPOCHS_OF_THE_EXAMPLE,
        "In full": 1,
    }
    for name, share in shares.items():
        total = theirs + share * extraction
        row(name, f"{total:.2f}", f"{ours:.2f}", f"{total / ours:.1f}")


if __name__ == "__main__":
    main()
