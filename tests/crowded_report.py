"""Made-up results that strain a layout: many models and datasets, long and foreign names, failures."""

from pathlib import Path

import numpy as np
from made_up_results import made_up_runs, write_failure, write_result

DATASETS = ["citeseer", "cora", "cora_full", "dblp", "pubmed"]
LONG_FILE = "customer_purchases_northern_region_2019_to_2024_deduplicated_FINAL.csv"
MODELS = ["gcn", "graphconv", "sgcn", "shortest_path", "utgcn"]
LABELS = [
    "_first",
    "β = 0.5 & 10% dropout",
    "图神经网络",
    "averyveryverylongnamewithoutanyplacetobreakitatall",
    "llp without [label, distribution], which has a long description",
]
#: The rows of Table 11, and more: too many for one page.
MANY_MODELS = ["buddy", "gcn", "mlp", "seal", *(f"rival_{number}" for number in range(40))]
REASON = "nbfnet scores all nodes for each source, which 235,868 nodes rule out: use model=buddy."


def write_crowded_results():
    """Under `runs/`: five benchmarks, four with a breakdown, a long file name and a long column."""
    rng = np.random.default_rng(0)

    def runs(seeds, metric="auc"):
        mean = rng.uniform(0.6, 0.98)
        scores = [{metric: score} for score in rng.normal(mean, 0.005, seeds).tolist()]
        seconds = {"fit": 10 ** rng.uniform(-2, 4)}
        return made_up_runs(scores, valid=mean, seconds=seconds)

    for dataset in DATASETS:
        for model in MODELS:
            write_result(f"{dataset}-{model}", model, runs(10), dataset=dataset, tried=45)
        for number, label in enumerate(LABELS):
            remarks = {"approximations": ["Walks stop at 3 steps."]} if number == 0 else {}
            config = {"label": label}
            write_result(
                f"{dataset}-{number}", "mine", runs(3), {}, config, dataset=dataset, **remarks
            )
    write_failure("failed", "nbfnet", REASON, dataset="pubmed")

    own_file = {"dataset": "file", "split": "temporal", "config": {"dataset": {"edges": LONG_FILE}}}
    for layers in (1, 2, 3):
        settings = {"layers": layers, "lr": 10.0**-layers}
        path = write_result(f"own-{layers}", "sgcn", runs(3), settings, **own_file)
        write_curve(path.parent)
    write_result("own-ra", "ra", runs(3), **own_file)

    # Four datasets are the most that one LaTeX table holds.
    pairs = {"test": {"new_new": {"positives": 12345, "negatives": 12345}}}
    for dataset in ("computers", "ogbl_citation2", "MOVIELENS", "physics"):
        for model in (*MODELS, *MANY_MODELS[4:20]):
            grouped = [run | {"pairs": pairs} for run in runs(2 + len(model) % 2)]
            for run in grouped:
                run["test"]["new_new/auc"] = run["test"]["auc"] / 2
            write_result(
                f"new-{dataset}-{model}", model, grouped, dataset=dataset, split="production"
            )

    official = {"split": "heart", "protocol": {"negatives": "files"}, "dataset": "citeseer"}
    for model in MANY_MODELS:
        write_result(f"heart-{model}", model, runs(3, "mrr"), **official)


def write_curve(folder: Path):
    rows = [f"{epoch},{0.9 - 0.4 / epoch}" for epoch in range(1, 50)]
    (folder / "seed_0").mkdir()
    (folder / "seed_0/curves.csv").write_text("\n".join(["epoch,valid/auc", *rows]))
