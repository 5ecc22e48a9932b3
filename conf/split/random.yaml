_target_: lp_bench.data.splits.RandomSplit
# Unset: 0.1 and 0.2 for a graph with features, 0.05 and 0.1 without.
valid: null
test: null
valid_edges_at_test: true
