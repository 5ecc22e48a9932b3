# @package model
# Chosen on validation. With only 500 features, telling the nodes apart takes width and steps.
hidden: 512
lr: 0.005
step_factor: 12.0
