"""Finding the few nodes that are worth scoring for a source, without looking at all of them."""

from lp_bench.graph.retrieval.retriever import SHORTLIST, Offer, Retriever, listed_pairs

__all__ = ["SHORTLIST", "Offer", "Retriever", "listed_pairs"]
