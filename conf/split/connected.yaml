# A key that is null is unset, and takes the default that docs/protocols.md gives.
_target_: lp_bench.data.splits.ConnectedSplit
# The share of the largest component's edges that validates.
valid: null
# The share of the largest component's edges that tests.
test: null
# Whether the validation edges are in the graph that testing sees.
valid_edges_at_test: null
