"""An inverted-file index: the nodes whose vectors are most like a query, at a bounded cost."""

import warnings

import torch
from torch import Tensor
from torch.nn.functional import normalize

#: Up to this many nodes, the search is exhaustive.
FEW_NODES = 8192
_CELL_SIZE = 512
_PROBES = 8
_SAMPLES_PER_CELL = 64
_ITERATIONS = 10
_GRID = 2**11


class VectorIndex:
    """Groups `nodes` into cells of similar [N, D] unit `vectors`, by k-means.

    A query searches the 8 cells whose centres are most like it. Few nodes make a single cell.
    """

    def __init__(self, vectors: Tensor, nodes: Tensor) -> None:
        self.cells = _cells(vectors, nodes)
        self.cell_vectors = [_rounded(vectors[cell]) for cell in self.cells]
        self.centres = _rounded(normalize(torch.stack([part.sum(0) for part in self.cell_vectors])))

    def search(self, queries: Tensor, count: int, allowed: Tensor) -> tuple[Tensor, Tensor]:
        """[B, D] queries -> up to `count` inner products and nodes in the [N] mask, best first.

        Places left empty score -inf.
        """
        queries = _rounded(queries)
        probes = min(_PROBES, len(self.cells))
        probed = (queries @ self.centres.T).topk(probes).indices
        scores = queries.new_full((len(queries), probes, count), -torch.inf)
        nodes = torch.zeros_like(scores, dtype=torch.int64)
        numbers, visits = probed.unique(return_counts=True)
        visitors = probed.flatten().argsort(stable=True).split(visits.tolist())
        for number, places in zip(numbers.tolist(), visitors, strict=True):
            cell = self.cells[number]
            query = places // probes
            probe = places % probes
            table = queries[query] @ self.cell_vectors[number].T
            table += torch.where(allowed[cell], 0, -torch.inf)
            width = min(count, len(cell))
            best, columns = table.topk(width, sorted=False)
            scores[query, probe, :width] = best
            nodes[query, probe, :width] = cell[columns]
        best, columns = scores.flatten(1).topk(count)
        return best, nodes.flatten(1).gather(1, columns)


def _rounded(vectors: Tensor) -> Tensor:
    """Unit vectors on a grid whose inner products float32 holds exactly, in any order of summing.

    A query's result then cannot depend on how many others are multiplied with it.
    """
    return (vectors * _GRID).round() / _GRID


def _cells(vectors: Tensor, nodes: Tensor) -> list[Tensor]:
    if len(nodes) <= FEW_NODES:
        return [nodes]
    # scikit-learn takes a second to import, which small graphs need not wait for.
    from sklearn.cluster import KMeans
    from sklearn.exceptions import ConvergenceWarning

    points = vectors[nodes].cpu().numpy()
    means = KMeans(
        len(nodes) // _CELL_SIZE, init="random", n_init=1, max_iter=_ITERATIONS, random_state=0
    )
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        means.fit(points[:: _CELL_SIZE // _SAMPLES_PER_CELL])
    labels = torch.from_numpy(means.predict(points)).to(nodes.device)
    clusters = nodes[labels.argsort(stable=True)].split(labels.bincount().tolist())
    # Many equal vectors would make one huge cell, which every query would have to search.
    return [cell for cluster in clusters if len(cluster) for cell in cluster.split(4 * _CELL_SIZE)]
