"""Epoch time of `sgcn` and `gcn` beside both PyG baselines: epochs.py [DATASET ...]"""

import statistics
import sys

from baselines import pyg_epoch
from timing import DEVICE, epoch_seconds, median_seconds, split_of, table


def main(datasets: list[str]) -> None:
    row = table(["Graph", "Model", "lp_bench ms", "Recipe ms", "Tuned ms", "× recipe", "× tuned"])
    ratios = []
    for dataset in datasets:
        valid = split_of(f"dataset={dataset}").stages.valid
        for model in ("sgcn", "gcn"):
            recipe, tuned = (
                median_seconds(pyg_epoch(model, valid, t, DEVICE)) for t in (False, True)
            )
            epochs = max(20, min(300, int(20 / recipe)))
            ours = epoch_seconds(epochs, model=model, dataset=dataset, tuned="none")
            times = (f"{1000 * seconds:.1f}" for seconds in (ours, recipe, tuned))
            row(dataset, model, *times, f"{recipe / ours:.1f}", f"{tuned / ours:.1f}")
            ratios.append(recipe / ours)
    print(f"\nGeometric mean: {statistics.geometric_mean(ratios):.1f}× the recipe, on {DEVICE}.")


if __name__ == "__main__":
    main(sys.argv[1:] or ["cora", "citeseer", "pubmed"])
