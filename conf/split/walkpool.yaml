# A key that is null is unset, and takes the default that docs/structural-models.md gives.
_target_: lp_bench.data.splits.WalkPoolSplit
# The folder with your copy of WalkPool's files. Seed s reads split s + 1.
files: null
# The share of the files' training pairs that validates.
valid: null
# Whether the validation edges are in the graph that testing sees.
valid_edges_at_test: null
