_target_: lp_bench.models.InnerProductStudent
_teacher_: fusion
layers: 2
width: 512
hidden: 256
dropout: 0.0
input_dropout: 0.05
lr: 0.03
# The nodes whose pairs a step scores.
block: 2048
step_factor: null
epochs: 10
target_weight: 10.0
standardize: null
monitor: hits@20
