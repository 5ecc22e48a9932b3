_target_: lp_bench.models.heuristics.PageRank
restart: 0.15
# On a large undirected graph, walks of over three steps drop mass below this share of a degree.
tolerance: 1.0e-4
