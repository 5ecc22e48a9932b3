defaults: [gcn, _self_]
# Any convolution of torch_geometric.nn, built as layer(inputs, hidden, **options).
layer: GATConv
options:
  # The number of attention heads.
  heads: 1
  # It must stay false with several heads, which are then averaged.
  concat: false
