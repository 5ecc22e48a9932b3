"""Write small runs and exports with the installed release, and record what they score.

Run it once for each release that changes a format: `python scripts/write_fixtures.py FOLDER`.
The tests then hold every later version to the same scores.
"""

import contextlib
import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd

import lp_bench

EXAMPLE = Path(__file__).parents[1] / "examples/custom_model"
NODES, GROUPS = 60, 4
TABLE = ["dataset.edges=edges.csv", "dataset.features=nodes.csv"]
SMALL = ["hidden=8", "trainer.max_epochs=5"]
SMALL_STUDENT = [*SMALL, "model.step_factor=0.1"]
PLAIN = ["dataset.edges=edges.csv", "beside=[]"]
RATINGS = ["dataset.edges=ratings.csv", "beside=[]"]
RUNS = {
    "heuristic": ["model=ra", *PLAIN, "runs=2", "save=[split,scores]"],
    "untrained": ["model=utgcn", *TABLE, "split=heart", "split.negatives=6"],
    "simplified": ["model=sgcn", *TABLE, *SMALL, "refit=true"],
    "trained": ["model=gcn", *TABLE, *SMALL, "layers=2", "split=production"],
    "directed": ["model=gcn", *TABLE, *SMALL, "dataset.directed=true"],
    "sampled": ["model=sage", *TABLE, *SMALL, "sampling.fanout=[3,2]"],
    "pyg_layer": ["model=gat", *TABLE, *SMALL],
    "ncnc": ["model=ncnc", *TABLE, *SMALL],
    "seal": ["model=seal", *PLAIN, *SMALL, "model.hops=1", "model.pooled_nodes=10"],
    "buddy": ["model=buddy", *PLAIN, *SMALL],
    "neognn": ["model=neognn", *PLAIN, *SMALL],
    "nbfnet": ["model=nbfnet", *PLAIN, *SMALL, "layers=2"],
    "peg": ["model=peg", *PLAIN, *SMALL, "model.dimensions=6"],
    "factorization": ["model=mf", *RATINGS, *SMALL],
    "ease": ["model=ease", *RATINGS],
    "cheby": ["model=cheby", *RATINGS],
    "rp3beta": ["model=rp3beta", *RATINGS],
    "recent": ["model=recent", *RATINGS],
    "node2vec": ["model=node2vec", *PLAIN, *SMALL, "model.walks=3"],
    "llp": ["model=llp", "teacher=gcn", *TABLE, *SMALL_STUDENT, "split=cold_start"],
    "student": ["model=student", "teacher=ra", *TABLE, *SMALL_STUDENT, "model.width=16"],
    "fusion": ["model=fusion", *TABLE, "hidden=8"],
    "ranker": [*TABLE, "hidden=8"],
    "ranker_bipartite": [*RATINGS, "hidden=8"],
    # So many nodes take the walks that are meant for large graphs.
    "fusion_large": [
        *("model=fusion", "dataset.edges=numbered.csv", "dataset.features=wide.npz"),
        *("hidden=8", "beside=[]", "metrics=[auc]"),
    ],
    "plugin": ["model=mixhop", *TABLE, *SMALL, "--config-dir", str(EXAMPLE / "conf")],
}
EXPORTS = ("simplified", "directed", "student")


def write_inputs() -> None:
    """A graph with communities, as a plain list, with node tables, and with two sides."""
    import scipy.sparse

    rng = np.random.default_rng(0)
    group = np.arange(NODES) % GROUPS
    chance = np.where(group[:, None] == group, 0.45, 0.02)
    linked = np.triu(rng.random((NODES, NODES)) < chance, 1)
    source, target = linked.nonzero()
    names = np.array([f"n{node}" for node in range(NODES)])
    edges = pd.DataFrame({"source": names[source], "target": names[target]})
    edges.to_csv("edges.csv", index=False)
    nodes = pd.DataFrame({"node": names, "group": [f"g{g}" for g in group]})
    nodes["size"] = rng.integers(9, size=NODES) + group
    nodes["genres"] = np.array(["a|b", "b|c", "c", "a|d"])[group]
    nodes.to_csv("nodes.csv", index=False)
    nodes.tail(2).assign(node=["new0", "new1"]).to_csv("new_nodes.csv", index=False)
    ratings = pd.DataFrame({"user": source, "item": target})
    ratings["weight"] = rng.integers(1, 6, len(source))
    ratings["time"] = rng.permutation(len(source))
    ratings.to_csv("ratings.csv", index=False)
    pd.DataFrame({"source": source, "target": target}).to_csv("numbered.csv", index=False)
    features = scipy.sparse.coo_array((np.ones(NODES), (np.arange(NODES), group)), (36_000, GROUPS))
    scipy.sparse.save_npz("wide.npz", features.tocsr())


def command(*words: str) -> None:
    """Run the command line, with the example model importable."""
    search_path = os.pathsep.join([str(EXAMPLE), os.environ.get("PYTHONPATH", "")])
    environment = os.environ | {"PYTHONPATH": search_path}
    subprocess.run([sys.executable, "-m", "lp_bench", *words], check=True, env=environment)


def scores_of(name: str) -> dict[str, list]:
    """Rows of (source, target, score) for each question that a run can answer."""
    columns = ["source", "target", "score"]
    predictor = lp_bench.load(f"runs/{name}")
    asked = list(predictor.names.all[:3])
    everyone = list(predictor.names.all[:NODES]) if name == "fusion_large" else None
    lists = predictor.top_k(asked, k=20, candidates=everyone)
    found = {"lists": lists[columns].to_numpy().tolist()}
    if TABLE[1] in RUNS[name]:
        new = predictor.with_new_nodes("new_nodes.csv").top_k(k=5)
        found["new_nodes"] = new[columns].to_numpy().tolist()
    return found


def main() -> None:
    folder = Path(sys.argv[1])
    folder.mkdir(parents=True)
    sys.path.append(str(EXAMPLE))
    import mixhop  # noqa: F401

    with contextlib.chdir(folder):
        write_inputs()
        for name, words in RUNS.items():
            command(f"hydra.run.dir=runs/{name}", "page=false", *words)
        for name in EXPORTS:
            command("export", f"run=runs/{name}", f"out=exports/{name}")
        scores = pd.read_csv("runs/heuristic/seed_0/test_scores.csv").assign(seed=0)
        scores.to_csv("outside.csv", index=False)
        outside = ["scores=outside.csv", "name=theirs", "out=runs/outside"]
        command("evaluate", "run=runs/heuristic", *outside)
        Path("scores.json").write_text(json.dumps({name: scores_of(name) for name in RUNS}) + "\n")


if __name__ == "__main__":
    main()
