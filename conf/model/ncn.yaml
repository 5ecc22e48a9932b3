_target_: lp_bench.models.NCN
# Trained layers: gcn, sage or gin. An operator, if set, replaces them with untrained steps.
layer: gcn
operator: null
layers: 1
hidden: 256
output_layers: 1
dropout:
  # The dropout rate on the features.
  input: 0.3
  # The dropout rate on the encoder's states.
  encoder: 0.1
  # The dropout rate after the untrained steps. Trained layers have none.
  tail: 0.0
  # The dropout rate within the decoder's MLPs.
  decoder: 0.05
  # The share of edges that each step hides from the encoder.
  encoder_edges: 0.0
  # The share of edges that each step hides when it finds common neighbours.
  decoder_edges: 0.0
normalize: none
# The encoder's learning rate.
lr: 0.005
decoder_lr: 0.002
epochs: 100
patience: 100
monitor: hits@100
# The most edges in a step. Unset: an eighth of the edges, and at most 65,536.
batch_size: null
# A step looks for common neighbours among this many neighbours of one end. Unset: among all.
sampled_neighbours: null
loss: bce
negatives_per_positive: 1
weight_decay: 0.0
# The epochs between validations. Unset: as many as score the pairs of one validation, up to 20.
validate_every: null
