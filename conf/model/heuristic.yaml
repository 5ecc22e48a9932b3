_target_: lp_bench.models.tuning.BestHeuristic
# ra, aa, cn, l3 or, on a directed graph, undirected_ra. Unset: the best of them on validation.
kind: null
monitor: ndcg@20
