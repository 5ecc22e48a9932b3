_target_: lp_bench.models.GNN
layer: gcn
layers: 1
hidden: 128
# elu or relu, between the layers.
activation: elu
# Whether a Linear follows the last layer.
linear: true
decoder: dot
decoder_layers: null
dropout: 0.0
input_dropout: 0.0
normalize: l2
lr: 0.01
patience: 100
batch_size: 16777216
loss: bce
negatives_per_positive: 1
positive_weight: 1.0
observed_share: 1.0
weight_decay: 0.0
hide_targets: false
validate_every: 1
