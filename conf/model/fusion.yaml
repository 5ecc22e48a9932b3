_target_: lp_bench.models.Fusion
# The head's width and peak learning rate.
hidden: 64
lr: 0.01
# The most hidden edges to learn from.
examples: 32000
# Groups of views to leave out, for ablations.
without: []
