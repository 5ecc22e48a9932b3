# @package model
# Chosen on validation AUC.
lr: 0.001
layers: 2
normalize: none
