_target_: lp_bench.models.tuning.BestHeuristic
# ra, aa, cn or l3. Unset: the best of them on validation.
kind: null
monitor: ndcg@20
