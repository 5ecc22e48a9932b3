"""The linear recommenders: a source's row of links, times a filter over the targets."""

from lp_bench.graph.similarity.filters.chebyshev import ChebyshevFilter, ChebyshevSettings
from lp_bench.graph.similarity.filters.ease import EaseFilter
from lp_bench.graph.similarity.filters.nearest import NearestTargets

__all__ = ["ChebyshevFilter", "ChebyshevSettings", "EaseFilter", "NearestTargets"]
