import gzip
import io
import os
import sys
import zipfile
from pathlib import Path

import numpy as np
import pytest
import torch
from graphs import communities, pair_set
from ogb.linkproppred import Evaluator

from lp_bench import LPBenchError
from lp_bench.data import ogb
from lp_bench.data.dataset import Dataset
from lp_bench.data.downsample import downsample
from lp_bench.data.splits import HeartSplit, OfficialSplit, RandomSplit, TemporalSplit
from lp_bench.runs.training.evaluation import evaluate

GRAPH = communities()


URL = "https://example.org/data/toy.zip"


def write_ogb(layout, extra=None):
    """Put an archive in the mirror, and return the settings that load it."""
    mirror = Path(os.environ["LP_BENCH_MIRROR"])
    mirror.mkdir()
    valid, test, _ = RandomSplit(Dataset(GRAPH)).stages
    parts = {"train": valid.graph.edges, "valid": valid.positives, "test": test.positives}
    if layout == "collab":
        parts["test"] = torch.cat([parts["test"], parts["train"][:, :3]], dim=1)
    with zipfile.ZipFile(mirror / "toy.zip", "w") as archive:
        rows = "\n".join(",".join(map(str, row)) for row in GRAPH.features.to_dense().tolist())
        archive.writestr("toy/raw/node-feat.csv.gz", gzip.compress(rows.encode()))
        archive.writestr("toy/raw/num-node-list.csv.gz", gzip.compress(b"120\n"))
        for year, (stage, edges) in enumerate(parts.items()):
            size, edges = edges.shape[1], edges.numpy()
            part = {"edge": edges.T, "edge_neg": test.negatives.numpy().T}
            if layout == "collab":
                part |= {"weight": np.full(size, 2), "year": np.full(size, 2017 + year)}
            if layout == "citation2":
                targets = np.random.default_rng(0).integers(120, size=(size, 20))
                part = {
                    "source_node": edges[1],
                    "target_node": edges[0],
                    "target_node_neg": targets,
                }
            torch.save(part | (extra or {}), content := io.BytesIO())
            archive.writestr(f"toy/split/time/{stage}.pt", content.getvalue())
    rows = sum(edges.shape[1] for edges in parts.values())
    return {"url": URL, "nodes": 120, "edges": rows, "features": 30}


def test_collab_has_weights_recurring_pairs_and_optional_validation_edges():
    source = write_ogb("collab")
    dataset = ogb.load(**source, metric="hits@50", recurring=True)
    valid, test, _ = OfficialSplit(dataset, valid_edges_at_test=True).stages
    assert pair_set(test.graph.edges) == pair_set(valid.graph.edges) | pair_set(valid.positives)
    assert set(test.graph.weights.tolist()) == {2}
    assert OfficialSplit(dataset).stages.test.graph is valid.graph
    assert HeartSplit(dataset, negatives=4).stages.test.graph.num_edges == test.graph.num_edges
    assert TemporalSplit(dataset).stages.test.positives.shape[1] == test.positives.shape[1] - 3
    with pytest.raises(LPBenchError, match="leaks: 3 test edges"):
        OfficialSplit(ogb.load(**source, metric="hits@50")).stages  # noqa: B018


def test_citation2_ranks_each_source_as_ogb_does():
    dataset = ogb.load(**write_ogb("citation2"), metric="mrr")
    test = OfficialSplit(dataset).stages.test
    assert (test.negatives[0] == test.positives[0, :, None]).all()
    scores = torch.rand(test.pairs.shape[1])
    theirs = Evaluator("ogbl-citation2").eval(
        dict(zip(("y_pred_pos", "y_pred_neg"), test.separate(scores), strict=True))
    )
    assert evaluate(test, scores, ["mrr"])["mrr"] == pytest.approx(theirs["mrr_list"].mean())
    assert OfficialSplit(downsample(dataset, 80)).stages.test.negatives.shape[2] == 20


def test_an_archive_cannot_run_code():
    class Payload:
        def __reduce__(self):
            return os.mkdir, ("ran",)

    with pytest.raises(LPBenchError):
        ogb.load(**write_ogb("ddi", {"payload": Payload()}), metric="hits@20")
    assert not Path("ran").exists()


@pytest.mark.parametrize("name", ["ogbl-ddi", "ogbl-collab", "ogbl-ppa", "ogbl-citation2"])
def test_the_metric_is_the_one_that_ogb_evaluates(name):
    assert ogb.metadata(name).metric == Evaluator(name).eval_metric


def test_reading_the_metadata_does_not_import_ogb(monkeypatch):
    monkeypatch.setitem(sys.modules, "ogb", None)
    assert ogb.metadata("ogbl-ddi").url == "https://snap.stanford.edu/ogb/data/linkproppred/ddi.zip"


def test_citations_keep_their_direction_on_request():
    dataset = ogb.load(**write_ogb("citation2"), graph="ogbl-citation2", directed=True)
    assert dataset.graph.reversed.edges.tolist() == GRAPH.edges.tolist()
    assert OfficialSplit(dataset).stages.test.one_way.all()
