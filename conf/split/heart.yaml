_target_: lp_bench.data.splits.HeartSplit
valid: 0.05
test: 0.1
# Unset: only where an official split has years (ogbl_collab), as in HeaRT.
valid_edges_at_test: null
# Per positive. Unset: 500, or as many as a small graph allows.
negatives: null
# Nodes that score zero: `shared` gives them the next rank, `unranked` is much harder.
zeros: shared
# A dataset's folder from HeaRT's archive, used in place of all the above.
files: null
