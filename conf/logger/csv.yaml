_target_: lp_bench.runs.loggers.CsvLogger
