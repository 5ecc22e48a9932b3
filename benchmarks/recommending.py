"""Top-10 for all nodes beside the bare product, a shortlist's recall, and ONNX latency."""

import os
import tempfile
import time
from pathlib import Path

import torch
from tables import table
from timing import median_seconds

import lp_bench
from lp_bench.models import recommend
from lp_bench.serving.export import export


def bare(z: torch.Tensor) -> None:
    for block in z.split(512):
        (block @ z.T).topk(10)


def main(folder: Path) -> None:
    predictor = lp_bench.load(lp_bench.train("sgcn", "pubmed", out=folder / "sgcn"))
    z = predictor.model.embeddings(predictor.graph).detach()
    ours, theirs = median_seconds(predictor.top_k), median_seconds(lambda: bare(z))
    print(f"PubMed, top-10 for all nodes: {ours:.2f} s; Z Zᵀ and topk alone: {theirs:.2f} s.\n")

    row = table(["Model on Cora", "Recall of the exact top-10", "Shortlist s", "Exact s"])
    recommend.EXACT_PAIRS, nodes = 0, list(range(0, 2708, 9))
    for name in ("teacher", "mlp", "sncnc", "fusion"):
        epochs = {"trainer": {"max_epochs": 30 if name == "sncnc" else 200}}
        predictor, lists, seconds = (
            lp_bench.load(lp_bench.train(name, "cora", out=folder / name, **epochs)),
            [],
            [],
        )
        for exact in (False, True):
            start = time.perf_counter()
            lists.append(predictor.top_k(nodes, exact=exact)[["source", "target"]])
            seconds.append(f"{time.perf_counter() - start:.2f}")
        row(name, f"{len(lists[0].merge(lists[1])) / len(lists[1]):.3f}", *seconds)

    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime

    export(student := lp_bench.load(folder / "mlp"), folder)
    encoder, decoder = (
        onnxruntime.InferenceSession(folder / f"{n}.onnx") for n in ("encoder", "decoder")
    )
    x = student.graph.features.to_dense().numpy()
    [known] = encoder.run(None, {"features": x})

    def new_node(targets: int) -> None:
        decoder.run(
            None, {"source": encoder.run(None, {"features": x[:1]})[0], "target": known[:targets]}
        )

    one, everyone = (1000 * median_seconds(lambda n=n: new_node(n)) for n in (1, len(known)))
    print(
        f"\nONNX, one new node: {one:.3f} ms for one pair, {everyone:.2f} ms against all 2,708 nodes."
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
