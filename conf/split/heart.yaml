# A key that is null is unset, and takes the default that docs/protocols.md gives.
_target_: lp_bench.data.splits.HeartSplit
# The share of the edges that validates, unless the dataset has an official split.
valid: null
# The share of the edges that tests, unless the dataset has an official split.
test: null
# Whether the validation edges are in the graph that testing sees.
valid_edges_at_test: null
# How many negatives each held-out edge gets.
negatives: null
# Nodes that score zero: `shared` gives them the next rank, and `unranked` is much harder.
zeros: null
# The most held-out edges of a stage that are scored.
targets: null
# A dataset's folder from HeaRT's archive, whose negatives and any edges are used as they are.
files: null
