_target_: lp_bench.models.heuristics.Katz
beta: 0.005
# The longest walk. Unset: 16, fewer on a large graph, and 3 where the series diverges.
length: null
