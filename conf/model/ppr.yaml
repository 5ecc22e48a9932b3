_target_: lp_bench.models.heuristics.PageRank
restart: 0.15
# For large graphs only.
tolerance: 1.0e-4
