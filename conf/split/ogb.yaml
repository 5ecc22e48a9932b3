_target_: lp_bench.data.splits.OfficialSplit
valid_edges_at_test: false
