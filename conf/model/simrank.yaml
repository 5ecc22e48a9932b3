_target_: lp_bench.models.heuristics.SimRank
decay: 0.8
# For graphs of over 6,000 nodes only.
samples: 256
