# @package model
# Chosen on validation.
lr: 0.003
dropout: 0.5
input_dropout: 0.5
batch_size: 512
step_factor: 6.0
