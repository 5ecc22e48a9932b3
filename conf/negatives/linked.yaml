# Uniform among the nodes that have a training edge. It helps a graph of many leaves and no features.
_target_: lp_bench.sampling.LinkedNegatives
