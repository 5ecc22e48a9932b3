"""Each model family through each split, graph and interface: matrix.py [TABLE ...] [MODEL ...]

The tables are `splits`, `graphs`, `large` and `interfaces`. A cell holds the seconds and the peak
GB of a whole process. Models train for 3 epochs, and a student's time includes its teacher's.
"""

import signal
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from processes import LIMIT_SECONDS, Cost, baseline, lp_bench, python, save_split
from tables import table

EPOCHS = 3
FAMILIES = [
    *("ra", "ppr", "utgcn", "sgcn", "gcn", "gat", "mf", "node2vec"),
    *("sncnc", "llp", "fusion", "ranker"),
]
PEERS = {f"PyG {form} `gcn`": ("gcn", form) for form in ("recipe", "tuned")}
SPLITS = {
    **{
        f"pubmed {s}": f"dataset=pubmed split={s}"
        for s in ("random", "heart", "production", "cold_start")
    },
    "dense_features temporal": "dataset=dense_features split=temporal",
    "ogbl_ddi ogb": "dataset=ogbl_ddi",
}
GRAPHS = ["cora", "dense_features", "heavy_tail", "no_features"]
INTERFACES = ["command", "Python", "sweep of 4", "`predict`, all nodes", "`report`"]


def cell(cost: Cost | None) -> str:
    if cost is None:
        return ""
    if cost.seconds >= LIMIT_SECONDS:
        return f"over {LIMIT_SECONDS}"
    if cost.status:
        print(cost.output[-300:], file=sys.stderr)
        if (
            any(sign in cost.output for sign in ("memory", "allocate"))
            or cost.status == signal.SIGKILL
        ):
            return "out of memory"
        return "refused" if cost.output.rpartition("\n")[2].startswith("Error") else "failed"
    return f"{cost.seconds:.1f} / {cost.gigabytes:.1f}"


def job(model: str, settings: str, folder: Path) -> Cost:
    """A teacher or negatives may not come from a cache."""
    with tempfile.TemporaryDirectory() as cache:
        return lp_bench(
            f"{settings} model={model} trainer.max_epochs={EPOCHS}", folder, Path(cache)
        )


def by_split(model: str, folder: Path) -> Iterator[Cost]:
    for settings in SPLITS.values():
        yield job(model, settings, folder)


def on_graph(model: str, dataset: str, folder: Path) -> Cost:
    if model not in PEERS:
        return job(model, f"dataset={dataset} hydra.run.dir=run", folder)
    save_split(folder / "split.npz", f"dataset={dataset}")
    return baseline(folder / "split.npz", "train", *PEERS[model], EPOCHS, EPOCHS)


def by_graph(model: str, folder: Path) -> Iterator[Cost]:
    for dataset in GRAPHS:
        yield on_graph(model, dataset, folder)


def large(model: str, folder: Path) -> Iterator[Cost | None]:
    """Training, and the top 10 for 1,000 nodes. The larger graph is left out if it would take too long."""
    (folder / "nodes.txt").write_text("\n".join(map(str, range(1000))))
    worthwhile = True
    for dataset in ("collab_size", "collab_x10"):
        yield (cost := on_graph(model, dataset, folder) if worthwhile else None)
        usable = cost and not cost.status and model not in PEERS
        predict = "predict run=run nodes=nodes.txt header=false out=top.csv"
        yield lp_bench(predict, folder) if usable else None
        worthwhile = bool(cost and cost.seconds < LIMIT_SECONDS / 8)


def by_interface(model: str, folder: Path) -> Iterator[Cost]:
    yield job(model, "dataset=pubmed hydra.run.dir=run", folder)
    code = f"import lp_bench; lp_bench.train({model!r}, 'pubmed', trainer__max_epochs={EPOCHS})"
    yield python("-c", code, folder=folder, cache=folder / "cache")
    yield job(model, "-m dataset=pubmed seed=range(4) hydra.sweep.dir=sweep", folder)
    yield lp_bench("predict run=run out=top.csv", folder)
    yield lp_bench("report runs=sweep out=report", folder)


TABLES = {
    "splits": (list(SPLITS), by_split, FAMILIES),
    "graphs": (GRAPHS, by_graph, [*FAMILIES, *PEERS]),
    "large": (["collab_size", "`predict`", "collab_x10", "`predict`"], large, [*FAMILIES, *PEERS]),
    "interfaces": (INTERFACES, by_interface, FAMILIES),
}


def main(words: list[str]) -> None:
    chosen = [word for word in words if word not in TABLES]
    for name in [word for word in words if word in TABLES] or TABLES:
        columns, measure, models = TABLES[name]
        row = table(["Model", *columns])
        for model in chosen or models:
            with tempfile.TemporaryDirectory() as folder:
                label = model if model in PEERS else f"`{model}`"
                row(label, *map(cell, measure(model, Path(folder))))
        print()


if __name__ == "__main__":
    main(sys.argv[1:])
