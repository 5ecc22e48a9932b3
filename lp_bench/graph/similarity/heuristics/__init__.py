"""Classical similarities of two nodes, on the unweighted graph."""

from lp_bench.graph.similarity.heuristics.base import Similarity
from lp_bench.graph.similarity.heuristics.closeness import Closeness
from lp_bench.graph.similarity.heuristics.directed_pagerank import DirectedPageRank
from lp_bench.graph.similarity.heuristics.katz import Katz
from lp_bench.graph.similarity.heuristics.pagerank import PageRank
from lp_bench.graph.similarity.heuristics.popularity import Popularity
from lp_bench.graph.similarity.heuristics.recency import LastContact, RecentActivity
from lp_bench.graph.similarity.heuristics.simrank import SimRank
from lp_bench.graph.similarity.heuristics.walk_sums import Jaccard, WalkSums

__all__ = [
    "Closeness",
    "DirectedPageRank",
    "Jaccard",
    "Katz",
    "LastContact",
    "PageRank",
    "Popularity",
    "RecentActivity",
    "SimRank",
    "Similarity",
    "WalkSums",
]
