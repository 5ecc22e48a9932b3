_target_: lp_bench.models.heuristics.CommonNeighbours
weighting: aa
