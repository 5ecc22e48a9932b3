# @package model
# Chosen on validation, for llp.
layers: 1
step_factor: 14.0
