defaults: [production, _self_]
# Chosen on a cold-start split within Cora's training edges; released: lr 0.01 and no input dropout.
lr: 0.005
input_dropout: 0.5
