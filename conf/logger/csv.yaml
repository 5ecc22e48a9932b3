_target_: lp_bench.runs.tracking.Tracker
