import gzip
import io
import os
import subprocess
import sys
import threading
import time
import zipfile
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import networkx as nx
import numpy as np
import pytest
import scipy.io
import scipy.sparse
import torch
from graphs import as_networkx, as_pyg, communities, dense, pair_set, random_graph
from ogb.linkproppred import Evaluator

from lp_bench import LPBenchError
from lp_bench.data import bundled, ogb, sources
from lp_bench.data.dataset import Dataset, from_pyg
from lp_bench.data.downsample import downsample
from lp_bench.data.splits import HeartSplit, OfficialSplit, RandomSplit, TemporalSplit
from lp_bench.runs.settings.config import CONF, job_and_folder
from lp_bench.runs.training.evaluation import evaluate

GRAPH = communities()
URL = "https://example.org/data/toy.npz"
COUNTS = (120, GRAPH.num_edges, 30)


@pytest.fixture
def mirror():
    folder = Path(os.environ["LP_BENCH_MIRROR"])
    folder.mkdir()
    matrices = {
        "adj": scipy.sparse.csr_array(dense(GRAPH).triu()),
        "attr": 3 * GRAPH.features.to_scipy(),
    }
    parts = ("data", "indices", "indptr", "shape")
    np.savez(
        folder / "toy.npz",
        **{f"{n}_{p}": getattr(m, p) for n, m in matrices.items() for p in parts},
    )
    return folder


@pytest.fixture
def server(mirror, monkeypatch):
    class Handler(SimpleHTTPRequestHandler):
        def copyfile(self, source, target):
            httpd.served += 1
            time.sleep(httpd.delay)
            target.write(source.read(httpd.cut))

        def log_message(self, *args):
            pass

    httpd = ThreadingHTTPServer(("127.0.0.1", 0), partial(Handler, directory=mirror))
    httpd.served, httpd.cut, httpd.delay = 0, -1, 0
    threading.Thread(target=httpd.serve_forever, args=[0.01]).start()
    monkeypatch.setenv("LP_BENCH_MIRROR", f"http://127.0.0.1:{httpd.server_port}/")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    yield httpd
    httpd.shutdown()
    httpd.server_close()


def cache_files():
    return [p for p in Path("cache").rglob("*") if p.is_file() and p.suffix != ".lock"]


@pytest.mark.parametrize(
    ("name", "counts"),
    [
        ("cora", (2708, 5278, 1433)),
        ("citeseer", (3327, 4552, 3703)),
        ("pubmed", (19717, 44324, 500)),
    ],
)
def test_bundled_graphs(name, counts):
    graph = bundled.load(name).graph
    assert (graph.num_nodes, graph.num_edges, graph.shape.num_features) == counts
    assert sum(path.stat().st_size for path in bundled.FOLDER.glob("*.npz")) < 6e6


def test_every_dataset_composes_with_its_default_split():
    for path in (CONF / "dataset").glob("ogbl_*.yaml"):
        assert job_and_folder([f"dataset={path.stem}"])[0].names["split"] == "ogb"
    assert job_and_folder(["dataset=ogbl_ddi", "split=heart"])[0].names["split"] == "heart"


def test_a_download_is_fetched_once_and_binarised(server):
    for _ in range(2):
        assert sources.npz(URL, *COUNTS).graph.fingerprint == GRAPH.fingerprint
    assert server.served == 1
    [entry] = cache_files()
    entry.write_bytes(b"damaged")
    assert sources.npz(URL, *COUNTS).graph.fingerprint == GRAPH.fingerprint


@pytest.mark.parametrize("fault", ["missing", "cut", "not an archive", "another graph", "checksum"])
def test_a_bad_download_leaves_nothing(server, mirror, fault):
    if fault == "missing":
        (mirror / "toy.npz").unlink()
    if fault == "not an archive":
        (mirror / "toy.npz").write_text("<html>Sign in</html>")
    server.cut = 500 if fault == "cut" else -1
    with pytest.raises(LPBenchError, match=f"(?s){URL}.*LP_BENCH_MIRROR"):
        sources.npz(
            URL, 120 + (fault == "another graph"), *COUNTS[1:], "0" * 64 * (fault == "checksum")
        )
    assert not cache_files()


def test_two_processes_share_one_download(server):
    server.delay = 1
    code = f"from lp_bench.data.sources import npz; npz({URL!r}, *{COUNTS})"
    processes = [subprocess.Popen([sys.executable, "-c", code]) for _ in range(2)]
    assert [process.wait() for process in processes] == [0, 0]
    assert server.served == 1


def test_matlab_files(mirror):
    scipy.io.savemat(mirror / "toy.mat", {"net": scipy.sparse.csc_array(dense(GRAPH))})
    assert torch.equal(sources.mat(URL.replace("npz", "mat"), *COUNTS[:2]).graph.edges, GRAPH.edges)


def write_ogb(mirror, layout, extra=None):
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
    return URL.replace("npz", "zip"), 120, sum(edges.shape[1] for edges in parts.values()), 30


def test_collab_has_weights_recurring_pairs_and_optional_validation_edges(mirror):
    source = write_ogb(mirror, "collab")
    dataset = ogb.load(*source, "hits@50", recurring=True)
    valid, test, _ = OfficialSplit(dataset, valid_edges_at_test=True).stages
    assert pair_set(test.graph.edges) == pair_set(valid.graph.edges) | pair_set(valid.positives)
    assert set(test.graph.weights.tolist()) == {2}
    assert OfficialSplit(dataset).stages.test.graph is valid.graph
    assert HeartSplit(dataset, negatives=4).stages.test.graph.num_edges == test.graph.num_edges
    assert TemporalSplit(dataset).stages.test.positives.shape[1] == test.positives.shape[1] - 3
    with pytest.raises(LPBenchError, match="leaks: 3 test edges"):
        OfficialSplit(ogb.load(*source, "hits@50")).stages  # noqa: B018


def test_citation2_ranks_each_source_as_ogb_does(mirror):
    dataset = ogb.load(*write_ogb(mirror, "citation2"), "mrr")
    test = OfficialSplit(dataset).stages.test
    assert (test.negatives[0] == test.positives[0, :, None]).all()
    scores = torch.rand(test.pairs.shape[1])
    theirs = Evaluator("ogbl-citation2").eval(
        dict(zip(("y_pred_pos", "y_pred_neg"), test.separate(scores), strict=True))
    )
    assert evaluate(test, scores, ["mrr"])["mrr"] == pytest.approx(theirs["mrr_list"].mean())
    assert OfficialSplit(downsample(dataset, 80)).stages.test.negatives.shape[2] == 20


def test_an_archive_cannot_run_code(mirror):
    class Payload:
        def __reduce__(self):
            return os.mkdir, ("ran",)

    with pytest.raises(LPBenchError):
        ogb.load(*write_ogb(mirror, "ddi", {"payload": Payload()}), "hits@20")
    assert not Path("ran").exists()


def test_pyg_classes_and_data(cli):
    assert "34 nodes, 78 undirected edges" in cli(
        "dataset=pyg", "dataset.cls=KarateClub", "model=cn"
    )
    assert "homogeneous" in cli("dataset=pyg", "dataset.cls=FakeHeteroDataset", fails=True)
    graph = random_graph(weighted=True, features=3)
    assert from_pyg(as_pyg(graph)).graph.fingerprint == graph.fingerprint


def test_a_sample_is_connected_and_keeps_features_with_their_nodes():
    graph = random_graph(400, 900, features=2)
    sample = downsample(Dataset(graph, names=list(map(str, range(400)))), 90)
    kept = torch.tensor(list(map(int, sample.names)))
    assert len(kept) == 90
    assert nx.is_connected(as_networkx(sample.graph))
    assert torch.equal(sample.graph.features, graph.features[kept])
    assert torch.equal(dense(sample.graph), dense(graph)[kept][:, kept])
    assert downsample(Dataset(graph), 400).graph.fingerprint == graph.fingerprint
