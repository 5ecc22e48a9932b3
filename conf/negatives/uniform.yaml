# Every pair that is not a training edge is equally likely.
_target_: lp_bench.sampling.UniformNegatives
