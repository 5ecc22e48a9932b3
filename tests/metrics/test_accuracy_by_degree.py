"""The AUC of each band of degrees."""

import pytest
import torch
from graphs import as_networkx, random_graph
from sklearn.metrics import roc_auc_score

from lp_bench.graph import Stage
from lp_bench.metrics.degrees import auc_by_degree


@pytest.mark.parametrize("negatives_shape", [(2, 50), (2, 200, 3)])
def test_each_band_has_the_auc_of_its_links_against_all_negatives(negatives_shape):
    graph = random_graph(nodes=60, edges=110)
    stage = Stage(graph, torch.randint(60, (2, 200)), torch.randint(60, negatives_shape))
    scores = torch.randint(8, (stage.pairs.shape[1],)).float()
    negatives = scores[200:].tolist()
    degree = as_networkx(graph).degree
    lowest = torch.tensor([min(degree[u], degree[v]) for u, v in stage.positives.T.tolist()])

    found = auc_by_degree(stage, scores)
    assert list(found) == ["0", "1", "2-4", "5-9"]
    for band, entry in found.items():
        ends = [int(end) for end in band.split("-")]
        positives = scores[:200][(lowest >= ends[0]) & (lowest <= ends[-1])].tolist()
        labels = [1] * len(positives) + [0] * len(negatives)
        assert entry["links"] == len(positives)
        assert entry["auc"] == pytest.approx(roc_auc_score(labels, positives + negatives))
