defaults: [ncn, _self_]
completion:
  prior: 0.5
  scale: 5.0
  offset: 2.0
  weight: 0.5
  # Beyond this many, a sample of a node's neighbours stands for all.
  max_neighbours: 64
