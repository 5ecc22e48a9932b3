"""Recall@20 of users who join through `with_edges`, beside that of a ranker that trained on them.

    python benchmarks/new_users.py TRAIN.parquet TEST.parquet FOLDER

Each file has a column of users and one of items. Runs that are in FOLDER already are used again.
"""

import sys
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from tables import table

import lp_bench
from lp_bench.serving.predictor import Predictor

USERS = 500
FEW_USERS = 25  # Their rows are few enough for an update, on MovieLens-1M.


def trained(edges: pd.DataFrame, run: Path) -> Predictor:
    if not (run / "result.json").exists():
        lp_bench.train("ranker", edges, metrics=["auc"], beside=[], out=run)
    return lp_bench.load(run)


def recall(lists: pd.DataFrame, test: pd.DataFrame) -> str:
    """The mean share of a user's test items that are on their list, in percent."""
    offered = set(zip(lists["source"], lists["target"], strict=True))
    hits = pd.Series([pair in offered for pair in test.itertuples(index=False, name=None)])
    return f"{100 * hits.groupby(test['user'].to_numpy()).mean().mean():.2f}"


def main(train_file: str, test_file: str, folder: str) -> None:
    warnings.simplefilter("ignore", lp_bench.LPBenchWarning)
    train = pd.read_parquet(train_file).set_axis(["user", "item"], axis=1)
    test = pd.read_parquet(test_file).set_axis(["user", "item"], axis=1)
    users = np.random.default_rng(0).choice(train["user"].unique(), USERS, replace=False)
    is_theirs = train["user"].isin(users)
    test = test[test["user"].isin(users)].astype(str)
    with_them = trained(train, Path(folder) / "ml_all")
    without = trained(train[~is_theirs], Path(folder) / "ml_out")

    row = table(["The users", "Recall@20"])
    row("were trained on", recall(with_them.top_k(users, 20), test))
    row("joined at once", recall(without.with_edges(train[is_theirs]).top_k(users, 20), test))
    lists = [
        without.with_edges(train[train["user"].isin(few)]).top_k(few, 20)
        for few in np.split(users, USERS // FEW_USERS)
    ]
    updated = sum(any("renewed" in text for text in part.attrs["approximations"]) for part in lists)
    label = f"joined {FEW_USERS} at a time ({updated} of {len(lists)} times as an update)"
    row(label, recall(pd.concat(lists), test))


if __name__ == "__main__":
    main(*sys.argv[1:])
