# A key that is null is unset, and takes the default that docs/protocols.md gives.
_target_: lp_bench.data.splits.ProductionSplit
# The share of the nodes that arrives after training.
new: ${dataset.new_share}
# The share of the training edges that validates.
valid: null
# The share of each class of edges that tests.
test: null
# Whether the validation edges are in the graph that testing sees.
valid_edges_at_test: null
# `matched` draws each class's negatives from that class. `shared` is the paper's uniform set.
negatives: null
# Whether validation holds out nodes, as testing does. The paper's holds out edges only.
valid_nodes: null
