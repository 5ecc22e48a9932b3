import numpy as np
import pytest
import torch
from sklearn.metrics import (
    ndcg_score,
    precision_score,
    recall_score,
)

from lp_bench import LPBenchError
from lp_bench.metrics import LinkMetrics, check_metric
from lp_bench.metrics.lists import list_metric


def test_list_metrics_equal_scikit_learn():
    rng = np.random.default_rng(0)
    truth, scores = rng.random((20, 40)) < 0.2, rng.random((20, 40))
    truth[:, 0] = True
    hits = torch.tensor(np.take_along_axis(truth, np.argsort(-scores), 1))
    relevant = hits.sum(1)
    assert list_metric("ndcg@7", hits, relevant) == pytest.approx(ndcg_score(truth, scores, k=7))
    listed = scores >= np.sort(scores)[:, [-7]]
    for kind, theirs in {"recall": recall_score, "precision": precision_score}.items():
        wanted = theirs(truth, listed, average="samples")
        assert list_metric(f"{kind}@7", hits, relevant) == pytest.approx(wanted)


def test_a_short_list_misses_at_its_empty_places():
    hits = torch.tensor([[True, True]])
    assert list_metric("precision@5", hits, torch.tensor([2])) == 0.4
    assert list_metric("ndcg@5", hits, torch.tensor([2])) == 1


def test_a_list_metric_may_select_a_model_but_cannot_come_from_pair_scores():
    assert check_metric("model.monitor", "recall@20") == "recall@20"
    with pytest.raises(LPBenchError, match="needs more than the scores"):
        LinkMetrics(["precision@20"])
