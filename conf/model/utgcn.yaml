_target_: lp_bench.models.UntrainedGNN
operator: gcn
layers: 2
normalize: l2
random_features: null
