"""Top-10 for all nodes beside the bare product, the recall of shortlists, and ONNX latency."""

import os
import tempfile
import time
from functools import partial
from pathlib import Path

import torch
from tables import table
from timing import median_seconds

import lp_bench
from lp_bench.models import recommend
from lp_bench.serving.export import write_export

MOST_EPOCHS = {"teacher": 200, "mlp": 200, "sncnc": 30, "fusion": None, "ranker": None}


def bare_top_10(z: torch.Tensor) -> None:
    for block in z.split(512):
        (block @ z.T).topk(10)


def time_all_lists(folder: Path) -> None:
    predictor = lp_bench.load(lp_bench.train("sgcn", "pubmed", out=folder / "sgcn"))
    z = predictor.model.embeddings(predictor.graph).detach()
    ours = median_seconds(predictor.top_k)
    bare = median_seconds(partial(bare_top_10, z))
    print(f"PubMed, top-10 for all nodes: {ours:.2f} s; Z Zᵀ and topk alone: {bare:.2f} s.\n")


def compare_shortlists(folder: Path) -> None:
    row = table(["Model on Cora", "Recall of the exact top-10", "Shortlist s", "Exact s"])
    recommend.EXACT_PAIRS = 0  # Cora is small enough for exact lists to compare with.
    nodes = list(range(0, 2708, 9))
    for name, epochs in MOST_EPOCHS.items():
        result = lp_bench.train(name, "cora", out=folder / name, trainer={"max_epochs": epochs})
        predictor = lp_bench.load(result)
        lists = []
        seconds = []
        for exact in (False, True):
            start = time.perf_counter()
            lists.append(predictor.top_k(nodes, exact=exact)[["source", "target"]])
            seconds.append(f"{time.perf_counter() - start:.2f}")
        shortlisted, complete = lists
        row(name, f"{len(shortlisted.merge(complete)) / len(complete):.3f}", *seconds)


def time_onnx(folder: Path) -> None:
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime

    student = lp_bench.load(folder / "mlp")
    write_export(student, folder)
    encoder = onnxruntime.InferenceSession(folder / "encoder.onnx")
    decoder = onnxruntime.InferenceSession(folder / "decoder.onnx")
    x = student.graph.features.to_dense().numpy()
    [known] = encoder.run(None, {"features": x})

    def score_new_node(targets: int) -> None:
        [source] = encoder.run(None, {"features": x[:1]})
        decoder.run(None, {"source": source, "target": known[:targets]})

    one = 1000 * median_seconds(partial(score_new_node, 1))
    everyone = 1000 * median_seconds(partial(score_new_node, len(known)))
    print(f"\nONNX, one new node: {one:.3f} ms for one pair, {everyone:.2f} ms against all nodes.")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        time_all_lists(Path(scratch))
        compare_shortlists(Path(scratch))
        time_onnx(Path(scratch))
