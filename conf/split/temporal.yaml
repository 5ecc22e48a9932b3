# A key that is null is unset, and takes the default that docs/protocols.md gives.
_target_: lp_bench.data.splits.TemporalSplit
# The share of the rows, just before the test rows, that validates.
valid: null
# The share of the rows, at the end, that tests.
test: null
# Whether the validation edges are in the graph that testing sees.
valid_edges_at_test: null
# Whether a pair that was linked before is a target when it is linked again.
repeats: null
# Each seed but 0 leaves out up to this share of the rows at the end, so that its cuts differ.
shift: null
# The first time of testing, as a number or a date, in place of a share.
test_from: null
# The first time of validation. It goes with test_from.
valid_from: null
