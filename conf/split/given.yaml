# A key that is null is unset, and takes the default that docs/protocols.md gives.
_target_: lp_bench.data.splits.GivenSplit
# The file of test links. Rows with a `label` of 0 are negatives. A benchmark brings its own.
test_edges: null
# The file of validation links. Without it, they are held out of the training file.
valid_edges: null
# The share of the training file to hold out if there is no validation file.
valid: null
# Whether the validation links are in the graph that testing sees.
valid_edges_at_test: null
