_target_: lp_bench.models.filters.Cheby
# The order of the polynomial filter. Time grows in proportion to it.
order: 8
# The settings below are chosen on validation where they are unset.
# 1 gives plain three-step walks, and more lets finer structure through.
flatness: null
# The weight of the low-rank filter, and its number of singular vectors.
low_rank_weight: null
rank: null
# More favours popular targets.
degree_power: null
monitor: ndcg@20
