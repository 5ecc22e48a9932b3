# @package model
# The authors' released settings.
dropout: {input: 0, encoder: 0, tail: 0, decoder: 0.1, decoder_edges: 0, encoder_edges: 0.1}
completion: {prior: 0.1, scale: 4.0, offset: 8.5, weight: 0.9}
lr: 0.0013
decoder_lr: 0.0013
batch_size: 16384
hidden: 64
layers: 3
epochs: 25
