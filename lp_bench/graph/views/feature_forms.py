"""Five forms of the node features, which stress different directions. All rows have unit length.

Only nodes with an edge enter the statistics, so that adding new nodes changes no other's views.
"""

import torch
from torch import Tensor
from torch.nn.functional import normalize

from lp_bench.checks import choice
from lp_bench.graph.features import Features, normalized
from lp_bench.graph.kernels.sparse import Csr
from lp_bench.graph.kernels.sparse_algebra import sorted_rows
from lp_bench.graph.propagation import operator
from lp_bench.graph.similarity.sparse_rows import heaviest, heaviest_of_product
from lp_bench.graph.views.basis import ProjectedFeatures
from lp_bench.graph.views.context import ViewContext, per_graph

_PRINCIPAL_COMPONENTS = 128
_WHITENING_FLOOR = 0.01  # Of the largest spread, so that directions of mere noise stay small.


def _projected(context: ViewContext) -> ProjectedFeatures:
    assert context.projected is not None, "Views of content are registered with needs_features."
    return context.projected


def linked_count(context: ViewContext) -> Tensor:
    """How many nodes have an edge, and at least 1."""
    return (context.graph.degrees > 0).sum().clamp(min=1)


def whitened_components(context: ViewContext) -> Tensor:
    """[N, R] principal components, each scaled to about unit variance."""
    _, components, spread = _projected(context)
    return components / (spread + _WHITENING_FLOOR * spread[0] + 1e-12)


@per_graph
def agreeing_components(context: ViewContext) -> Tensor:
    """[N, R] W V max(Λ, 0), where V Λ Vᵀ is the covariance of the whitened W across edges."""
    white = whitened_components(context)
    covariance = white.T @ (operator(context.graph, "symmetric", loops=False) @ white)
    values, rotation = torch.linalg.eigh((covariance + covariance.T) / (2 * linked_count(context)))
    return white @ (rotation * values.clamp(min=0))


def _tf_idf(context: ViewContext) -> Features:
    """The features, weighted by their inverse document frequency."""
    return _projected(context).tf_idf


def _principal(context: ViewContext) -> Tensor:
    """The leading principal components of the TF-IDF rows."""
    return normalize(_projected(context).components[:, :_PRINCIPAL_COMPONENTS])


def _whitened(context: ViewContext) -> Tensor:
    """All principal components, with equal weight."""
    return normalize(whitened_components(context))


def _aligned(context: ViewContext) -> Tensor:
    """Each direction counts as much as neighbours agree along it."""
    return normalize(agreeing_components(context))


def _varying(context: ViewContext) -> Tensor:
    """Each direction counts as much as the means of neighbourhoods vary along it."""
    white = whitened_components(context)
    means = operator(context.graph, "mean", loops=False) @ white
    return normalize(white @ (means.T @ means / linked_count(context)))


_FORMS = {
    "tf_idf": _tf_idf,
    "principal": _principal,
    "whitened": _whitened,
    "aligned": _aligned,
    "varying": _varying,
}


@per_graph
def feature_form(context: ViewContext, form: str) -> Features:
    """[N, D] unit rows of the form with this name."""
    return _FORMS[choice("form of the features", form, _FORMS)](context)


@per_graph
def smoothed_form(context: ViewContext, form: str, depth: int) -> Tensor:
    """[N, D] unit rows: a dense form after `depth` steps of averaging with the neighbours."""
    if depth > 0:
        previous = smoothed_form(context, form, depth - 1)
        return normalize(operator(context.graph, "symmetric") @ previous)
    x = feature_form(context, form)
    return x if isinstance(x, Tensor) else x.to_dense()


@per_graph
def smoothed_words(context: ViewContext, depth: int, kept: int) -> Csr:
    """The same for the TF-IDF rows, with only their `kept` heaviest entries."""
    if depth > 0:
        smooth = operator(context.graph, "symmetric")
        rows = heaviest_of_product(smooth, smoothed_words(context, depth - 1, kept), kept)
    else:
        x = _tf_idf(context)
        rows = heaviest(x if isinstance(x, Csr) else Csr.from_dense(x), kept)
    unit_rows = normalized(sorted_rows(rows), "l2")
    assert isinstance(unit_rows, Csr)
    return unit_rows
