"""Graphs, stages and the sparse primitives that every model is built from."""

from lp_bench.graph.features import Features
from lp_bench.graph.graph import Graph
from lp_bench.graph.history import History
from lp_bench.graph.kernels.pairs import Pairs
from lp_bench.graph.kernels.sparse import Csr
from lp_bench.graph.nodes import Shape
from lp_bench.graph.pair_set import PairSet
from lp_bench.graph.space import LinkSpace
from lp_bench.graph.stage import Stage

__all__ = ["Csr", "Features", "Graph", "History", "LinkSpace", "PairSet", "Pairs", "Shape", "Stage"]
