_target_: lp_bench.models.recency.Recent
window: 0.05
