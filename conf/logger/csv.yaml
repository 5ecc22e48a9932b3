_target_: lp_bench.runs.output.tracking.Tracker
