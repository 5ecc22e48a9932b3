"""Untrained views of a pair of nodes: numbers that the fusion model's head learns to combine.

A view function yields (group, [P] values). Pairs come with their lower-degree node first, so
the two ends of a pair are told apart by the graph and never by how the pair was written.
"""

from lp_bench.graph.similarity.views.content import Basis, ContentViews
from lp_bench.graph.similarity.views.structure import StructureViews

__all__ = ["Basis", "ContentViews", "StructureViews"]
