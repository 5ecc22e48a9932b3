_target_: lp_bench.models.filters.Cheby
# The order of the polynomial filter. Time grows in proportion to it.
order: 8
# 1 gives plain three-step walks, and more lets finer structure through. Unset: chosen on validation.
flatness: null
# The weight of the low-rank filter. Unset: chosen on validation.
low_rank_weight: null
# Its number of singular vectors. Unset: chosen on validation.
rank: null
# More favours popular targets. Unset: chosen on validation.
degree_power: null
monitor: ndcg@20
