defaults: [ncn, _self_]
completion:
  # t in the weight a t p / (t p + 1 − p) of a node that neighbours only one end of a pair.
  prior: 0.5
  # The factor in p = sigmoid(scale × (logit − offset)), for the logit of that node's missing link.
  scale: 5.0
  # The logit at which p is one half.
  offset: 2.0
  # a, the factor on the whole weight.
  weight: 0.5
  # Beyond this many, a sample of a node's neighbours stands for all.
  max_neighbours: 64
  # The same within a training step, which draws a new sample each time.
  training_neighbours: 8
