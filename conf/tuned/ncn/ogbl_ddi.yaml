# @package model
# The authors' released settings.
dropout: {input: 0.05, encoder: 0.4, tail: 0, decoder: 0.6, decoder_edges: 0}
lr: 0.0021
decoder_lr: 0.0018
batch_size: 24576
hidden: 224
operator: gin
# The authors find all common neighbours, of which a link here has hundreds.
sampled_neighbours: 64
