# @package model
# Chosen on validation; released: lr 0.005 and no input dropout.
lr: 0.001
input_dropout: 0.5
