"""A result that should not be trusted says so."""

import numpy as np
import pandas as pd
import pytest
import torch
from graphs import as_pyg, communities, random_graph

import lp_bench
from lp_bench import LPBenchError, LPBenchWarning
from lp_bench.data.dataset import Dataset
from lp_bench.data.splits import RandomSplit
from lp_bench.runs.training.sanity import doubts_about


def test_tied_scores_are_named_with_their_likely_cause(cli, files):
    shown = cli(*files, "model=cn", "split=cold_start", "hydra.run.dir=run")
    assert "Warning All test scores are equal" in shown and "without any edge" in shown


def test_a_score_clearly_below_chance_warns_in_python():
    rng = np.random.default_rng(0)  # All links cross two halves, so none closes a triangle.
    edges = pd.DataFrame({"a": rng.integers(40, size=900), "b": rng.integers(40, 80, size=900)})
    with pytest.warns(LPBenchWarning, match="clearly below chance"):
        result = lp_bench.train("cn", edges, dataset__bipartite=False, beside=[])
    assert result.summary["test"]["auc"]["mean"] < 0.4 and result.warnings


def test_random_scores_are_not_called_below_chance():
    stage = RandomSplit(Dataset(random_graph(60, 200))).stages.test
    doubts = [doubts_about(stage, torch.rand(stage.pairs.shape[1])) for _ in range(300)]
    assert sum(map(bool, doubts)) <= 2


def test_losing_to_a_baseline_is_said():
    graph = as_pyg(communities())
    with pytest.warns(LPBenchWarning, match="cn does not beat utgcn on test auc"):
        lp_bench.train("cn", graph, beside=["utgcn"], metrics=["auc"])
    assert not lp_bench.train("utgcn", graph, beside=["cn"], metrics=["auc"]).warnings


@pytest.mark.parametrize("name", ["sgcn", "utgcn", "mlp"])
@pytest.mark.parametrize("value", [0.0, 3.0])
def test_features_that_are_the_same_for_all_nodes_are_refused(name, value):
    graph = as_pyg(communities())
    graph.x = torch.full_like(graph.x, value)
    with pytest.raises(LPBenchError, match="same features"):
        lp_bench.train(name, graph)


def test_an_approximation_is_recorded_and_shown(cli, files):
    words = [files[0], "model=utgcn", "model.random_features=16", "hydra.run.dir=run"]
    assert "estimated from 16 random features" in cli(*words)
    with pytest.warns(LPBenchWarning, match="random features"):
        lists = lp_bench.load("run").top_k(["0"])
    assert lists.attrs["approximations"]
