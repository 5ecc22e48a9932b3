_target_: lp_bench.models.heuristics.SimRank
decay: 0.8
samples: 256
