"""What node features, and their propagation over the edges, say about a pair."""

from collections.abc import Iterator
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import normalize

from lp_bench.graph.graph import Features, Graph, normalized
from lp_bench.graph.kernels.pairs import Pairs
from lp_bench.graph.kernels.sparse import Csr
from lp_bench.graph.propagation import operator
from lp_bench.graph.similarity.overlap import one_sided_neighbours
from lp_bench.graph.similarity.powers import column_blocks
from lp_bench.graph.similarity.views.structure import View

_LANDMARKS, _SHARPNESS = 512, 12.0
_NEIGHBOURS = 32
_ROWS = 4096
Depths = tuple[tuple[int, int], ...]


def _both_ways(*depths: tuple[int, int]) -> Depths:
    return tuple(dict.fromkeys(way for a, b in depths for way in ((a, b), (b, a))))


_WIDE = _both_ways((0, 0), (1, 1), (2, 2), (4, 4), (0, 1), (0, 2), (1, 4))
_NEAR = _both_ways((0, 0), (1, 1), (2, 2), (0, 1), (0, 2))


def tf_idf(x: Features, idf: Tensor) -> Features:
    weighted = x.with_values(x.values * idf[x.pattern.col]) if isinstance(x, Csr) else x * idf
    return normalized(weighted, "l2")


class Basis(NamedTuple):
    """Learned from the training nodes' features: [F] weights, and [F, R] principal directions."""

    idf: Tensor
    directions: Tensor
    centre: Tensor
    spread: Tensor

    @staticmethod
    def rank(num_nodes: int, num_features: int) -> int:
        return min(num_features, num_nodes, 256 if num_nodes <= 2**17 else 64)

    @classmethod
    def of(cls, x: Features) -> "Basis":
        """A randomised SVD of the centred TF-IDF rows, which keeps sparse features sparse."""
        (rows, width), rank = x.shape, cls.rank(*x.shape)
        filled = x.pattern.col.bincount(minlength=width) if isinstance(x, Csr) else (x != 0).sum(0)
        idf = ((1 + rows) / (1 + filled)).log() + 1
        x = tf_idf(x, idf)
        directions = torch.randn(width, min(rank + 16, width), device=idf.device)
        for _ in range(3):
            z = x @ directions
            z -= z.mean(0)
            directions = torch.linalg.qr(
                x.transposed_product(z) if isinstance(x, Csr) else x.T @ z
            ).Q
        z = x @ directions
        centre = z.mean(0)
        variances, turn = torch.linalg.eigh((z - centre).T @ (z - centre) / rows)
        turn, spread = turn.flip(1)[:, :rank], variances.flip(0)[:rank].clamp(min=0).sqrt()
        return cls(idf, directions @ turn, centre @ turn, spread)


class ContentViews:
    def __init__(self, graph: Graph, basis: Basis, projected: tuple[Features, Tensor]) -> None:
        """`projected` is `project(graph, basis)`, which graphs with the same nodes can share."""
        self.graph, self.smooth = graph, operator(graph, "gcn")
        weighted, z = projected
        # Only linked nodes enter these statistics, so that adding new ones changes no score.
        degrees = graph.degrees.float()
        linked = (degrees > 0).sum().clamp(min=1)
        white = z / (basis.spread + 0.01 * basis.spread[0] + 1e-12)
        # Each direction counts as much as neighbours agree along it, or as its neighbourhood means vary.
        agreement = white.T @ (operator(graph, "gcn", loops=False) @ white)
        values, turn = torch.linalg.eigh((agreement + agreement.T) / (2 * linked))
        aligned = white @ (turn * values.clamp(min=0))
        means = operator(graph, "sage", loops=False) @ white
        principal, self.aligned = normalize(z[:, :128]), normalize(aligned)
        self.around = normalize(self.smooth @ self.aligned)
        self.families = [
            (weighted, _NEAR),
            (principal, _WIDE),
            (self.aligned, (*_WIDE, (8, 8))),
            (normalize(white), _NEAR[:5]),
            (normalize(white @ (means.T @ means / linked)), _NEAR),
        ]
        popular = (degrees.log1p() - degrees.log1p().sum() / linked) * (degrees > 0)
        totals = degrees.cumsum(0, dtype=torch.float64)
        marks = (torch.arange(_LANDMARKS, device=graph.device) + 0.5) / _LANDMARKS
        landmarks = self.around[torch.searchsorted(totals, marks * totals[-1])].T * _SHARPNESS
        self.crowding = [
            torch.cat([(part @ landmarks).logsumexp(1) for part in x.split(_ROWS)]) / _SHARPNESS
            for x in (self.aligned, self.around)
        ]
        self.nodes = [
            *self.crowding,
            (aligned.norm(dim=1) + 1e-3).log(),
            white @ (white.T @ popular) / linked,
            (self.smooth @ principal).norm(dim=1).clamp(min=0.01).log(),
            (principal * normalize(graph.adjacency @ principal)).sum(1),
        ]

    @staticmethod
    def project(graph: Graph, basis: Basis) -> tuple[Features, Tensor]:
        assert graph.features is not None
        weighted = tf_idf(graph.features, basis.idf)
        return weighted, weighted @ basis.directions - basis.centre

    def __call__(self, pairs: Pairs) -> Iterator[View]:
        for x, depths in self.families:
            for (a, b), values in zip(depths, self._cosines(x, depths, pairs), strict=True):
                yield "neighbour_features" if a or b else "own_features", values
        for own, other in (pairs.index, pairs.index.flip(0)):
            for values in self.nodes:
                yield "typicality", values[own]
            # How the other's neighbourhood stands out among those that a node resembles.
            ends = Pairs(torch.stack([own, other]), pairs.num_nodes)
            for x, crowding in zip((self.aligned, self.around), self.crowding, strict=True):
                yield "neighbour_features", ends.cross(x, self.around) - crowding[own]
            pair, w, stands_for = one_sided_neighbours(self.graph, other, own, _NEIGHBOURS)
            alike = Pairs(torch.stack([own[pair], w]), pairs.num_nodes).cross(
                self.aligned, self.aligned
            )
            zeros, pair = alike.new_zeros(len(pairs)), pair.long()
            yield "neighbour_features", zeros.scatter_reduce(0, pair, alike, "amax")
            yield (
                "neighbour_features",
                zeros.index_add(0, pair, stands_for * (10 * alike).exp()).log1p(),
            )

    def _cosines(self, x: Features, depths: Depths, pairs: Pairs) -> Iterator[Tensor]:
        """cos((Sᵃ X)_u, (Sᵇ X)_v) for each (a, b), a block of columns at a time."""
        used = {depth for both in depths for depth in both}
        dots = torch.zeros(len(depths), len(pairs), device=self.graph.device)
        squares = {depth: dots.new_full((pairs.num_nodes,), 1e-20) for depth in used}
        for block in column_blocks(x):
            levels = [block.contiguous()]
            while len(levels) <= max(used):
                levels.append(self.smooth @ levels[-1])
            for depth in used:
                squares[depth] += levels[depth].norm(dim=1).square_()
            for total, (a, b) in zip(dots, depths, strict=True):
                total += pairs.cross(levels[a], levels[b])
        for total, (a, b) in zip(dots, depths, strict=True):
            yield total * squares[a][pairs.u].rsqrt() * squares[b][pairs.v].rsqrt()
