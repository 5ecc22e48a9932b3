# @package model
# Those of mlp, which were chosen on validation.
layers: 1
lr: 0.005
dropout: 0.2
input_dropout: 0.5
batch_size: 512
step_factor: 4.0
# As in the paper.
monitor: hits@20
