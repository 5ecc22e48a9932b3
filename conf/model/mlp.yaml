_target_: lp_bench.models.MLP
layers: 2
hidden: 256
decoder: mlp
dropout: 0.0
input_dropout: 0.1
normalize: l2
input_scale: 6.0
lr: 0.01
schedule: one_cycle
clip: 1.0
step_factor: 16.0
epochs: 20
patience: 100
monitor: hits@20
batch_size: 1024
# A step then decodes about as many pairs as one of llp.
negatives_per_positive: 3
