_target_: lp_bench.models.NCN
# Trained layers: gcn, sage or gin. An operator, if set, replaces them with untrained steps.
layer: gcn
operator: null
layers: 1
hidden: 256
output_layers: 1
dropout:
  input: 0.3
  encoder: 0.1
  # After the untrained steps. Trained layers have none.
  tail: 0.0
  decoder: 0.05
  encoder_edges: 0.0
  decoder_edges: 0.0
normalize: none
# The encoder's rate.
lr: 0.005
decoder_lr: 0.002
epochs: 100
patience: 100
monitor: hits@100
# Unset: an eighth of the edges, and at most 65,536.
batch_size: null
