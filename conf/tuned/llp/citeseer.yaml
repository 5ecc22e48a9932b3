# @package model
# Chosen on validation.
layers: 1
lr: 0.005
dropout: 0.2
input_dropout: 0.5
batch_size: 256
step_factor: 4.0
alpha: 0.05
beta: 1.0
gamma: 1.0
anchors: 192
negatives_per_positive: 1
negative_weight: null
