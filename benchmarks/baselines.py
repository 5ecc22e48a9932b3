"""The two PyG baselines. An epoch is one step over all training edges plus one validation.

The recipe is how PyG's link-prediction example trains: dense features, a cached GCNConv on
`edge_index`, `negative_sampling`, gathered embeddings and scikit-learn's AUC. The tuned form has a
CSR adjacency, `randint` negatives, `index_select`, fused Adam and an AUC in torch. Both score each
undirected edge once, as lp_bench does.
"""

import warnings
from collections.abc import Callable

import torch
from sklearn.metrics import roc_auc_score
from torch import Tensor, nn
from torch_geometric.nn import GCNConv
from torch_geometric.nn.conv.gcn_conv import gcn_norm
from torch_geometric.utils import negative_sampling, to_torch_csr_tensor, to_undirected

from lp_bench.graph import Stage

warnings.filterwarnings("ignore", module="torch_geometric")


def torch_auc(labels: Tensor, scores: Tensor) -> float:
    ranks = scores.argsort().argsort() + 1
    positives, negatives = labels.sum(), (1 - labels).sum()
    total = ranks[labels == 1].sum(dtype=torch.float64)
    return float((total - positives * (positives + 1) / 2) / (positives * negatives))


def pyg_epoch(
    model: str, valid: Stage, tuned: bool, device: torch.device, hidden: int = 128
) -> Callable[[], float]:
    """Return a function that runs one epoch of `sgcn` or `gcn` and returns the validation AUC."""
    graph = valid.graph.to(device)
    size, edges, x = graph.num_nodes, graph.edges, graph.inputs("l2").to_dense()
    arcs = to_undirected(edges, num_nodes=size)
    adjacency = to_torch_csr_tensor(arcs, size=size) if tuned else arcs
    conv = GCNConv(x.shape[1], hidden, cached=True)
    linear = nn.Linear(x.shape[1] if model == "sgcn" else hidden, hidden)
    if model == "sgcn":
        x = to_torch_csr_tensor(*gcn_norm(arcs, num_nodes=size), size=size) @ x
    modules = nn.ModuleList([linear] if model == "sgcn" else [conv, linear]).to(device)
    optimizer = torch.optim.Adam(modules.parameters(), lr=0.01, fused=tuned or None)
    count, pairs = edges.shape[1], valid.pairs.to(device)
    labels = (torch.arange(2 * count, device=device) < count).float()
    truth = (torch.arange(pairs.shape[1], device=device) < valid.positives.shape[1]).float()

    def score(index: Tensor) -> Tensor:
        z = linear(x if model == "sgcn" else nn.functional.elu(conv(x, adjacency)))
        if tuned:
            return (z.index_select(0, index[0]) * z.index_select(0, index[1])).sum(-1)
        return (z[index[0]] * z[index[1]]).sum(-1)

    def epoch() -> float:
        optimizer.zero_grad()
        if tuned:
            negatives = torch.randint(size, (2, count), device=device)
        else:
            negatives = negative_sampling(arcs, size, count, method="sparse")
        logits = score(torch.cat([edges, negatives], dim=1))
        nn.functional.binary_cross_entropy_with_logits(logits, labels[: len(logits)]).backward()
        optimizer.step()
        with torch.no_grad():
            scores = score(pairs)
        return torch_auc(truth, scores) if tuned else roc_auc_score(truth.cpu(), scores.cpu())

    return epoch
