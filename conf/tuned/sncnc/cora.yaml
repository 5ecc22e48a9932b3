# @package model
# The authors' released settings.
dropout: {input: 0.7, encoder: 0.05, tail: 0.3, decoder: 0.05, decoder_edges: 0.4}
completion: {prior: 0.75, scale: 4.3, offset: 2.8, weight: 1.0}
lr: 0.0043
decoder_lr: 0.0024
# Chosen on validation; released: 1152.
batch_size: 600
