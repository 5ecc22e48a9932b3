_target_: lp_bench.models.heuristics.Katz
beta: 0.005
# The longest walk. Unset: 16, or 3 on a large graph or where the series diverges.
length: null
