"""Accuracy against time, from a file to lists for all users, beside implicit's ALS.

    lists.py TRAIN.parquet TEST.parquet ["MODEL KEY=VALUE ..." ...]

The files have the columns user and item. A heuristic with nothing left to choose reads the training
file directly. Any other model runs a whole job on that file, is fitted again on all of it, and is
timed with its validation and test. ALS is used if `implicit` is installed. OMP_NUM_THREADS and
OPENBLAS_NUM_THREADS set the threads of both sides, and imports are timed for neither.
"""

import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse
import yaml
from hydra.utils import get_class, instantiate
from tables import table

import lp_bench
from lp_bench.data.files.edges import load
from lp_bench.models.heuristics import Heuristic
from lp_bench.runs.settings.composing import CONF
from lp_bench.serving.predictor import Predictor

K = 20
MODELS = [
    "popularity",
    "ra",
    "cheby order=1 flatness=1 low_rank_weight=0 rank=1 degree_power=0.3",
    "cheby",
    "ease regularization=500",
    "ease",
    "rp3beta neighbours=30 beta=0.2",
    "rp3beta",
    "ranker",
]
ALS = {
    "ALS, defaults": {},
    "ALS, tuned": {"factors": 64, "alpha": 10, "regularization": 50},
}
QUICK_SECONDS = 10  # Anything faster is run three times, and its best time counts.


def als_lists(settings: dict[str, Any], train: Path) -> pd.DataFrame:
    """The columns source, target and rank."""
    from implicit.als import AlternatingLeastSquares

    links = pd.read_parquet(train)
    rows, users = pd.factorize(links["user"])
    columns, items = pd.factorize(links["item"])
    matrix = scipy.sparse.csr_matrix((np.ones(len(links), np.float32), (rows, columns)))
    model = AlternatingLeastSquares(**settings, use_gpu=False, random_state=0)
    model.fit(matrix, show_progress=False)
    chosen, _ = model.recommend(np.arange(len(users)), matrix, N=K)
    ranks = np.tile(np.arange(1, K + 1), len(users))
    return pd.DataFrame({"source": users.repeat(K), "target": items[chosen.ravel()], "rank": ranks})


def our_lists(words: str, train: Path) -> pd.DataFrame:
    """The same for a model and its settings, as in "ease regularization=500"."""
    name, *assignments = words.split()
    changed = {key: yaml.safe_load(value) for key, value in (a.split("=") for a in assignments)}
    settings = yaml.safe_load((CONF / f"model/{name}.yaml").read_text(encoding="utf-8")) | changed
    if is_ready_as_it_is(settings):
        dataset = load(train, bipartite=True)
        model = instantiate(settings, _partial_=True)(dataset.graph.shape)
        return Predictor(model, dataset).top_k(k=K)
    with tempfile.TemporaryDirectory() as folder:
        overrides = {f"model__{key}": value for key, value in changed.items()}
        result = lp_bench.train(name, train, out=folder, refit=True, beside=[], **overrides)
        return lp_bench.load(result).top_k(k=K)


def is_ready_as_it_is(settings: dict[str, Any]) -> bool:
    """Whether the model neither trains nor chooses a setting."""
    if "_target_" not in settings:
        return False
    model_class = get_class(settings["_target_"])
    searched = getattr(model_class, "GRID", [])
    return issubclass(model_class, Heuristic) and all(settings[key] is not None for key in searched)


def recall_and_ndcg(lists: pd.DataFrame, test: pd.DataFrame) -> tuple[float, float]:
    """Means over the users of the test file. Neither side's own evaluator is used."""
    names = {"source": str, "target": str}
    hidden = test.rename(columns={"user": "source", "item": "target"}).astype(names)
    hits = lists.astype(names).merge(hidden, on=["source", "target"])
    wanted = hidden.groupby("source").size()
    found = hits.groupby("source").size().reindex(wanted.index, fill_value=0)
    gains = (1 / np.log2(hits["rank"] + 1)).groupby(hits["source"]).sum()
    best_gains = np.cumsum(1 / np.log2(np.arange(K) + 2))[wanted.clip(upper=K) - 1]
    ndcg = gains.reindex(wanted.index, fill_value=0) / best_gains
    return (found / wanted).mean(), ndcg.mean()


def timed(make_lists: Callable[[], pd.DataFrame]) -> tuple[pd.DataFrame, float, float]:
    """The lists, and the least wall and CPU seconds that they took."""
    wall = []
    cpu = []
    while not wall or (len(wall) < 3 and cpu[0] < QUICK_SECONDS):
        wall_start = time.perf_counter()
        cpu_start = time.process_time()
        lists = make_lists()
        wall.append(time.perf_counter() - wall_start)
        cpu.append(time.process_time() - cpu_start)
    return lists, min(wall), min(cpu)


def main(train: Path, test: Path, models: list[str]) -> None:
    """Print one row for each contender."""
    contenders = {}
    if find_spec("implicit"):
        contenders = {name: partial(als_lists, settings, train) for name, settings in ALS.items()}
    contenders |= {f"`{words}`": partial(our_lists, words, train) for words in models}

    hidden = pd.read_parquet(test)
    row = table(["Model", f"Recall@{K}", f"NDCG@{K}", "Seconds", "Core-seconds"])
    for name, make_lists in contenders.items():
        try:
            lists, wall, cpu = timed(make_lists)
        except lp_bench.LPBenchError as error:
            row(name, error, "", "", "")
            continue
        recall, ndcg = recall_and_ndcg(lists, hidden)
        row(name, f"{100 * recall:.2f}", f"{100 * ndcg:.2f}", f"{wall:.2f}", f"{cpu:.2f}")


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]), sys.argv[3:] or MODELS)
