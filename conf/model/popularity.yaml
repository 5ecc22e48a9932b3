_target_: lp_bench.models.heuristics.Popularity
