_target_: lp_bench.data.splits.TemporalSplit
valid: 0.1
test: 0.2
valid_edges_at_test: true
