_target_: lp_bench.models.filters.RP3Beta
# How many similar targets each target keeps. Time grows with it. Unset: chosen on validation.
neighbours: null
# More favours rare targets. Unset: chosen on validation.
beta: null
monitor: ndcg@20
