# @package model
# The authors' released settings.
dropout: {input: 0.3, encoder: 0.1, tail: 0, decoder: 0.05, decoder_edges: 0}
completion: {prior: 0.5, scale: 5.3, offset: 0.5, weight: 0.3}
lr: 0.0097
decoder_lr: 0.002
batch_size: 2048
# The authors always train for 100 epochs.
patience: 30
