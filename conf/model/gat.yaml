defaults: [gcn, _self_]
# Any convolution of torch_geometric.nn, built as layer(inputs, hidden, **options).
layer: GATConv
options:
  heads: 1
  concat: false
