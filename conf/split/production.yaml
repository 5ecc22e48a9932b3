_target_: lp_bench.data.splits.ProductionSplit
new: ${dataset.new_share}
# Unset: the same as `new`.
valid: null
test: null
valid_edges_at_test: true
# `matched` draws each class's negatives from that class. `shared` is the paper's uniform set.
negatives: matched
