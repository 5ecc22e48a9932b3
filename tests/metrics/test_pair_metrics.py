import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from ogb.linkproppred import Evaluator
from sklearn.metrics import average_precision_score, roc_auc_score

from lp_bench import LPBenchError
from lp_bench.metrics import AUC, MRR, AveragePrecision, HitsAtK, LinkMetrics, Ranks

tied_scores = st.lists(st.integers(-4, 4), min_size=20, max_size=60).map(
    lambda x: torch.tensor(x).float()
)


SHARED, OWN = Evaluator("ogbl-ddi"), Evaluator("ogbl-citation2")


@given(tied_scores, tied_scores)
def test_shared_negatives_equal_scikit_learn_and_ogb(positives, negatives):
    labels, scores = [1] * len(positives) + [0] * len(negatives), torch.cat([positives, negatives])
    hits = SHARED.eval({"y_pred_pos": positives, "y_pred_neg": negatives})
    ranks = OWN.eval({"y_pred_pos": positives, "y_pred_neg": negatives.expand(len(positives), -1)})
    assert AUC()(positives, negatives) == pytest.approx(roc_auc_score(labels, scores))
    assert AveragePrecision()(positives, negatives) == pytest.approx(
        average_precision_score(labels, scores)
    )
    assert HitsAtK(20)(positives, negatives) == pytest.approx(hits["hits@20"])
    assert MRR()(positives, negatives) == pytest.approx(ranks["mrr_list"].mean())


@given(tied_scores)
def test_own_negatives_equal_ogb(positives):
    negatives = torch.randint(-4, 5, (len(positives), 25)).float()
    theirs = OWN.eval({"y_pred_pos": positives, "y_pred_neg": negatives})
    for name, value in Ranks(positives, negatives).metrics(["mrr", "hits@3", "hits@10"]).items():
        assert value == pytest.approx(theirs[f"{name}_list"].mean())


def test_constant_scores_get_the_middle_rank():
    found = Ranks(torch.ones(5), torch.ones(100)).metrics(["auc", "mrr", "hits@50"])
    assert found == {"auc": 0.5, "mrr": pytest.approx(1 / 51), "hits@50": 0}


@pytest.mark.parametrize("batch", [1, 7, 100])
def test_large_logits_in_batches_rank_as_one(batch):
    positives, negatives, metric = 30 + 30 * torch.rand(100), 20 + 30 * torch.rand(100), AUC()
    for part in zip(positives.split(batch), negatives.split(batch), strict=True):
        metric.update(*part)
    wanted = roc_auc_score([1] * 100 + [0] * 100, torch.cat([positives, negatives]))
    assert metric.compute() == pytest.approx(wanted)


def test_hits_with_too_few_negatives_is_left_out():
    assert LinkMetrics(["hits@5", "hits@6"])(torch.rand(9), torch.rand(5)).keys() == {"hits@5"}


@pytest.mark.parametrize("bad", [torch.nan, torch.inf, -torch.inf])
def test_a_non_finite_score_is_an_error(bad):
    with pytest.raises(LPBenchError, match="not finite"):
        Ranks(torch.tensor([1.0, bad]), torch.zeros(3))
