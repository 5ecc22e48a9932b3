# @package model
# The settings that the authors of ChebyCF published for this graph.
flatness: 1.5
low_rank_weight: 0.2
rank: 512
degree_power: 0.4
