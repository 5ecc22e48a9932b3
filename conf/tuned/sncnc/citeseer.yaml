# @package model
# The authors' released settings.
dropout: {input: 0.4, encoder: 0.75, tail: 0, decoder: 0.55, decoder_edges: 0}
completion: {prior: 0.75, scale: 6.5, offset: 4.4, weight: 0.4}
lr: 0.0085
decoder_lr: 0.0078
batch_size: 384
output_layers: 2
