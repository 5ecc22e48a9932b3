"""The principal components of the node features, which the views of content share."""

from typing import NamedTuple

import torch
from torch import Tensor

from lp_bench.graph.features import Features, normalized
from lp_bench.graph.kernels.sparse import Csr

_SPARE_DIRECTIONS = 16
_POWER_ITERATIONS = 3
_MANY_NODES = 2**17


class ProjectedFeatures(NamedTuple):
    """[N, F] `tf_idf` rows, their [N, R] principal `components`, and the [R] `spread` of those."""

    tf_idf: Features
    components: Tensor
    spread: Tensor


class FeatureBasis(NamedTuple):
    """What is learned from the training nodes' features, so that new nodes can be projected too.

    `idf` is [F], `directions` is [F, R], and `centre` and `spread` are [R].
    """

    idf: Tensor
    directions: Tensor
    centre: Tensor
    spread: Tensor

    @staticmethod
    def rank(num_nodes: int, num_features: int) -> int:
        """R, which is lower on large graphs because every view holds [N, R] matrices."""
        most = 256 if num_nodes <= _MANY_NODES else 64
        return min(num_features, num_nodes, most)

    @classmethod
    def zeros(cls, num_nodes: int, num_features: int) -> "FeatureBasis":
        """A basis of the right shapes, to be filled."""
        rank = cls.rank(num_nodes, num_features)
        directions = torch.zeros(num_features, rank)
        return cls(torch.zeros(num_features), directions, torch.zeros(rank), torch.zeros(rank))

    @classmethod
    def of(cls, x: Features, rank: int) -> "FeatureBasis":
        """A randomised SVD of the centred TF-IDF rows, which keeps sparse features sparse."""
        num_nodes, num_features = x.shape
        idf = inverse_document_frequency(x)
        x = _tf_idf(x, idf)

        width = min(rank + _SPARE_DIRECTIONS, num_features)
        generator = torch.Generator().manual_seed(0)
        directions = torch.randn(num_features, width, generator=generator).to(idf)
        for _ in range(_POWER_ITERATIONS):
            components = x @ directions
            components -= components.mean(0)
            directions = torch.linalg.qr(_transposed_product(x, components)).Q

        components = x @ directions
        centre = components.mean(0)
        centred = components - centre
        variances, rotation = torch.linalg.eigh(centred.T @ centred / num_nodes)
        rotation = rotation.flip(1)[:, :rank]
        spread = variances.flip(0)[:rank].clamp(min=0).sqrt()
        return cls(idf, directions @ rotation, centre @ rotation, spread)

    def project(self, x: Features) -> ProjectedFeatures:
        """[N, F] features in this basis."""
        weighted = _tf_idf(x, self.idf)
        return ProjectedFeatures(weighted, weighted @ self.directions - self.centre, self.spread)


def inverse_document_frequency(x: Features) -> Tensor:
    """[F] 1 + log((1 + N) / (1 + the nodes that have the feature))."""
    return ((1 + x.shape[0]) / (1 + _document_frequency(x))).log() + 1


def _document_frequency(x: Features) -> Tensor:
    if isinstance(x, Csr):
        return x.pattern.col.bincount(minlength=x.shape[1])
    return (x != 0).sum(0)


def _tf_idf(x: Features, idf: Tensor) -> Features:
    if isinstance(x, Csr):
        return normalized(x.with_values(x.values * idf[x.pattern.col]), "l2")
    return normalized(x * idf, "l2")


def _transposed_product(x: Features, dense: Tensor) -> Tensor:
    return x.transposed_product(dense) if isinstance(x, Csr) else x.T @ dense
