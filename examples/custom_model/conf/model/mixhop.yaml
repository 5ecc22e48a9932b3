_target_: mixhop.MixHop
share: 0.2
hidden: 128
lr: 0.01
patience: 100
