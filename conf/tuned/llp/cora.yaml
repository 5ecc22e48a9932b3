# @package model
# Chosen on Cora's validation edges.
lr: 0.005
dropout: 0.2
input_dropout: 0.5
batch_size: 512
step_factor: 4.0
beta: 1.0
gamma: 1.0
