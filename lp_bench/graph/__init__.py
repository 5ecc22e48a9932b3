"""Graphs, stages and the sparse primitives that every model is built from."""

from lp_bench.graph.graph import Features, Graph, Shape
from lp_bench.graph.kernels.pairs import Pairs, PairSet
from lp_bench.graph.kernels.sparse import Csr
from lp_bench.graph.stage import Batch, Stage

__all__ = ["Batch", "Csr", "Features", "Graph", "PairSet", "Pairs", "Shape", "Stage"]
