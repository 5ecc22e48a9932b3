# A key that is null is unset, and takes the default that docs/protocols.md gives.
_target_: lp_bench.data.splits.TemporalSplit
# The share of the rows, just before the test rows, that validates.
valid: null
# The share of the rows, at the end, that tests.
test: null
# Whether the validation edges are in the graph that testing sees.
valid_edges_at_test: null
