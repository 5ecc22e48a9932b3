"""The linear recommenders: a source's row of links, times a filter over the targets."""

from lp_bench.graph.similarity.filters.chebyshev import ChebyshevFilter, ChebyshevSettings
from lp_bench.graph.similarity.filters.ease import EaseFilter

__all__ = ["ChebyshevFilter", "ChebyshevSettings", "EaseFilter"]
