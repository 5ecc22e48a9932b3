# Each negative keeps one end of its positive.
_target_: lp_bench.sampling.CorruptedTargets
