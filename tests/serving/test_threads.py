"""Threads that share a predictor."""

import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pandas as pd
import pytest
from graphs import communities

import lp_bench

pytestmark = pytest.mark.filterwarnings("ignore::lp_bench.LPBenchWarning")
THREADS = 8


@pytest.fixture
def frequent_switches():
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    yield
    sys.setswitchinterval(interval)


def answers(predictor, number):
    """Each thread starts with another kind of call, so that they race to fill the caches."""
    node = str(number)
    calls = [
        lambda: predictor.top_k([node], k=5, explain=True),
        lambda: predictor.similar([node], k=5),
        lambda: predictor.top_pairs(5, nodes=[node, "60"]),
        lambda: predictor.score_table([(node, "50"), (node, "51")]),
        lambda: predictor.with_edges([("fresh", node)]).top_k(["fresh"], k=5),
    ]
    first = number % len(calls)
    return pd.concat([call() for call in calls[first:] + calls[:first]])


@pytest.mark.parametrize("model", ["ranker", "sgcn", "ppr", "cheby", "rp3beta"])
def test_eight_threads_on_a_fresh_predictor_give_the_serial_results(
    model, frequent_switches, monkeypatch
):
    # The paths of large graphs: shortlists, and updates of what the shared graph derives.
    monkeypatch.setattr("lp_bench.models.recommend.FEW_TARGETS", 10)
    monkeypatch.setattr("lp_bench.graph.growth.FEW_EDGES", 10)
    graph = communities()
    result = lp_bench.train(
        model,
        graph.edges.T.numpy(),
        features=graph.features.to_dense().numpy(),
        trainer={"max_epochs": 1},
        metrics=["auc"],
        beside=[],
    )
    alone = lp_bench.load(result)
    serial = [answers(alone, number) for number in range(THREADS)]
    shared = lp_bench.load(result)
    start = threading.Barrier(THREADS)

    def work(number):
        start.wait()
        return answers(shared, number)

    with ThreadPoolExecutor(THREADS) as pool:
        for found, expected in zip(pool.map(work, range(THREADS)), serial, strict=True):
            pd.testing.assert_frame_equal(found, expected, check_exact=True)
