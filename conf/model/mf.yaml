_target_: lp_bench.models.MatrixFactorization
hidden: 128
decoder: dot
dropout: 0.0
lr: 0.01
patience: 100
batch_size: 16777216
