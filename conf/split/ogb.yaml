# A key that is null is unset, and takes the default that docs/protocols.md gives.
_target_: lp_bench.data.splits.OfficialSplit
# Whether the validation edges are in the graph that testing sees.
valid_edges_at_test: null
