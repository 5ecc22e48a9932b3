_target_: lp_bench.models.filters.Ease
# The ridge penalty λ. Unset: the best power of 2 on validation.
regularization: null
monitor: ndcg@20
