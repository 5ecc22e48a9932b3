import os
import subprocess
import sys
import threading
import time
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import numpy as np
import pytest
import scipy.io
import scipy.sparse
import torch
from graphs import communities, dense

from lp_bench import LPBenchError
from lp_bench.data import sources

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


def cache_files(kind=""):
    return [p for p in Path("cache", kind).rglob("*") if p.is_file() and p.suffix != ".lock"]


def test_a_download_is_fetched_once_and_binarised(server):
    for _ in range(2):
        assert sources.npz(URL, *COUNTS).graph.fingerprint == GRAPH.fingerprint
    assert server.served == 1


def test_the_tensors_are_made_again_from_the_kept_download(server):
    sources.npz(URL, *COUNTS)
    [entry] = cache_files("datasets")
    entry.write_bytes(b"damaged")
    assert sources.npz(URL, *COUNTS).graph.fingerprint == GRAPH.fingerprint
    assert server.served == 1


def test_a_swapped_download_is_fetched_again_even_if_its_counts_match(server, mirror):
    sources.npz(URL, *COUNTS)
    [entry] = cache_files("datasets")
    [kept] = cache_files("downloads")
    other = dict(np.load(mirror / "toy.npz"))
    other["attr_indices"] = 29 - other["attr_indices"]
    with kept.open("wb") as file:
        np.savez(file, **other)
    entry.unlink()
    assert sources.npz(URL, *COUNTS).graph.fingerprint == GRAPH.fingerprint
    assert server.served == 2


@pytest.mark.parametrize("fault", ["missing", "cut", "not an archive", "another graph", "checksum"])
def test_a_bad_download_leaves_nothing(server, mirror, fault):
    if fault == "missing":
        (mirror / "toy.npz").unlink()
    if fault == "not an archive":
        (mirror / "toy.npz").write_text("<html>Sign in</html>")
    server.cut = 500 if fault == "cut" else -1
    nodes = 121 if fault == "another graph" else 120
    checksum = "0" * 64 if fault == "checksum" else None
    with pytest.raises(LPBenchError, match=f"(?s){URL}.*LP_BENCH_MIRROR"):
        sources.npz(URL, nodes, *COUNTS[1:], checksum)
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


def test_a_file_with_directions_keeps_them_on_request(mirror):
    directed = sources.npz(URL, *COUNTS, directed=True).graph
    assert torch.equal(directed.matrix(direction="out").to_dense(), dense(GRAPH).triu())
    assert sources.npz(URL, *COUNTS).graph.fingerprint == GRAPH.fingerprint


def test_a_symmetric_file_has_no_direction_to_keep(mirror):
    scipy.io.savemat(mirror / "toy.mat", {"net": scipy.sparse.csc_array(dense(GRAPH))})
    with pytest.raises(LPBenchError, match="published without directions"):
        sources.mat(URL.replace("npz", "mat"), *COUNTS[:2], directed=True)
