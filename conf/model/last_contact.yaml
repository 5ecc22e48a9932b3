_target_: lp_bench.models.recency.LastContact
