"""The shards of a prediction are together the whole of it."""

import pandas as pd
import pytest
from graphs import as_pyg, communities
from named_graph import table

import lp_bench
from lp_bench import LPBenchError

NODES = ["5", "0", "17", "3", "9"]
QUICK = {"trainer": {"max_epochs": 1}, "beside": [], "metrics": ["recall@5"]}


@pytest.mark.filterwarnings("ignore::lp_bench.LPBenchWarning")
@pytest.mark.parametrize("model", ["ra", "sgcn", "teacher"])
def test_the_shards_in_order_are_the_whole_table(model):
    predictor = lp_bench.load(lp_bench.train(model, as_pyg(communities()), **QUICK))
    pairs = predictor.top_k(NODES, k=1)[["source", "target"]]
    calls = [
        (3, lambda shard: predictor.top_k(k=4, exclude=["7"], shard=shard)),
        (7, lambda shard: predictor.top_k(NODES, explain=True, shard=shard)),
        (7, lambda shard: predictor.similar(NODES, shard=shard)),
        (7, lambda shard: predictor.score_table(pairs, explain=True, shard=shard)),
    ]
    for total, call in calls:
        shards = [call((number, total)) for number in range(1, total + 1)]
        together = pd.concat(shards, ignore_index=True)
        pd.testing.assert_frame_equal(together, call(None))
        assert max(map(len, shards)) < len(together)


def test_the_command_line_writes_shards_and_refuses_what_has_none(cli, files):
    cli(*files, "model=ra", "hydra.run.dir=run")
    cli("predict", "run=run", "out=all.csv")
    for number in (1, 2):
        cli("predict", "run=run", f"shard={number}/2", f"out={number}.csv")
    together = pd.concat([table("1.csv"), table("2.csv")], ignore_index=True)
    pd.testing.assert_frame_equal(together, table("all.csv"))
    for shard in ("9/8", "0/8", "3", "-1/2", "1/0"):
        assert "I from 1 to N" in cli("predict", "run=run", f"shard={shard}", fails=True)
    assert "no shards" in cli("predict", "run=run", "top=5", "shard=1/2", fails=True)
    predictor = lp_bench.load("run")
    with pytest.raises(LPBenchError, match="I from 1 to N"):
        predictor.top_k(shard=(9, 8))
    with pytest.raises(LPBenchError, match="no shards"):
        predictor.top_pairs(shard="1/2")
