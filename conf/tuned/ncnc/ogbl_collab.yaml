# @package model
# The authors' released settings.
dropout: {input: 0.25, encoder: 0.1, tail: 0, decoder: 0.3, decoder_edges: 0, encoder_edges: 0.25}
completion: {prior: 0.1, scale: 2.5, offset: 6.0, weight: 1.05}
lr: 0.0082
decoder_lr: 0.0037
batch_size: 65536
hidden: 64
