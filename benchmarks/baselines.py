"""The two PyG baselines, as a script that imports nothing of lp_bench.

    baselines.py FILE time MODEL ...                      prints the median epochs, as JSON
    baselines.py FILE train MODEL FORM EPOCHS PATIENCE    prints the number of epochs run

`splits.py` writes FILE. An epoch is one step over all training edges plus one validation.

The `recipe` form is how PyG's link-prediction example trains: dense features, a cached GCNConv on
`edge_index`, `negative_sampling`, gathered embeddings and scikit-learn's AUC. The `tuned` form has
a CSR adjacency, `randint` negatives, `index_select`, fused Adam and an AUC in torch. Both score
each undirected edge once, as lp_bench does.
"""

import gc
import json
import sys
import warnings
from collections.abc import Callable

import numpy as np
import torch
from sklearn.metrics import roc_auc_score
from timing import median_seconds
from torch import Tensor, nn
from torch_geometric.nn import GCNConv
from torch_geometric.nn.conv.gcn_conv import gcn_norm
from torch_geometric.utils import negative_sampling, to_torch_csr_tensor, to_undirected

warnings.filterwarnings("ignore")
DEVICE = torch.device("cuda" if torch.cuda.is_available() else "cpu")
HIDDEN = 128


def load(path: str) -> dict[str, Tensor]:
    data = {key: torch.from_numpy(array) for key, array in np.load(path).items()}
    if "row" in data:
        dense = torch.zeros(data["shape"].tolist())
        data["x"] = dense.index_put_((data["row"], data["col"]), data["x"])
    return {key: value.to(DEVICE) for key, value in data.items()}


def torch_auc(labels: Tensor, scores: Tensor) -> float:
    ranks = scores.argsort().argsort() + 1
    positives, negatives = labels.sum(), (1 - labels).sum()
    total = ranks[labels == 1].sum(dtype=torch.float64)
    return float((total - positives * (positives + 1) / 2) / (positives * negatives))


def pyg_epoch(data: dict[str, Tensor], model: str, form: str) -> Callable[[], float]:
    """Return a function that runs one epoch of `sgcn` or `gcn` and returns the validation AUC."""
    x, edges, pairs, tuned = data["x"], data["edges"], data["pairs"], form == "tuned"
    size, count = len(x), edges.shape[1]
    arcs = to_undirected(edges, num_nodes=size)
    adjacency = to_torch_csr_tensor(arcs, size=size) if tuned else arcs
    conv = GCNConv(x.shape[1], HIDDEN, cached=True)
    linear = nn.Linear(x.shape[1] if model == "sgcn" else HIDDEN, HIDDEN)
    if model == "sgcn":
        x = to_torch_csr_tensor(*gcn_norm(arcs, num_nodes=size), size=size) @ x
    modules = nn.ModuleList([linear] if model == "sgcn" else [conv, linear]).to(DEVICE)
    optimizer = torch.optim.Adam(modules.parameters(), lr=0.01, fused=tuned or None)
    labels = (torch.arange(2 * count, device=DEVICE) < count).float()
    truth = (torch.arange(pairs.shape[1], device=DEVICE) < data["links"]).float()

    def score(index: Tensor) -> Tensor:
        z = linear(x if model == "sgcn" else nn.functional.elu(conv(x, adjacency)))
        if tuned:
            return (z.index_select(0, index[0]) * z.index_select(0, index[1])).sum(-1)
        return (z[index[0]] * z[index[1]]).sum(-1)

    def epoch() -> float:
        optimizer.zero_grad()
        if tuned:
            negatives = torch.randint(size, (2, count), device=DEVICE)
        else:
            negatives = negative_sampling(arcs, size, count, method="sparse")
        logits = score(torch.cat([edges, negatives], dim=1))
        nn.functional.binary_cross_entropy_with_logits(logits, labels[: len(logits)]).backward()
        optimizer.step()
        with torch.no_grad():
            scores = score(pairs)
        return torch_auc(truth, scores) if tuned else roc_auc_score(truth.cpu(), scores.cpu())

    return epoch


def train(epoch: Callable[[], float], epochs: int, patience: int) -> int:
    best, best_epoch, done = 0.0, 0, 0
    while done < min(epochs, best_epoch + patience):
        auc, done = epoch(), done + 1
        if auc > best:
            best, best_epoch = auc, done
    return done


def main(path: str, task: str, *words: str) -> None:
    gc.freeze()  # As lp_bench's command line does after its imports.
    torch.manual_seed(0)
    data = load(path)
    if task == "train":
        print(train(pyg_epoch(data, *words[:2]), *map(int, words[2:])))
        return
    times = {
        model: [median_seconds(pyg_epoch(data, model, form)) for form in ("recipe", "tuned")]
        for model in words
    }
    print(json.dumps(times))


if __name__ == "__main__":
    main(*sys.argv[1:])
