# @package model
# Chosen on validation AUC.
lr: 0.001
normalize: none
dropout: 0.5
input_dropout: 0.5
