_target_: lp_bench.models.filters.RP3Beta
# These two are chosen on validation where they are unset.
# How many similar targets each target keeps. Time grows with it.
neighbours: null
# More favours rare targets.
beta: null
monitor: ndcg@20
