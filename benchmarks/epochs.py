"""Epoch time of `sgcn` and `gcn` beside both PyG baselines: epochs.py [DATASET ...]"""

import statistics
import sys

from processes import baseline_epochs, epoch_cost
from tables import table


def main(datasets: list[str]) -> None:
    row = table(["Graph", "Model", "lp_bench ms", "Recipe ms", "Tuned ms", "× recipe", "× tuned"])
    ratios = []
    for dataset in datasets:
        for model, (recipe, tuned) in baseline_epochs(dataset, "sgcn", "gcn").items():
            epochs = max(10, min(500, int(15 / recipe)))
            ours = epoch_cost(f"model={model} dataset={dataset} tuned=none", epochs).seconds
            times = (f"{1000 * seconds:.1f}" for seconds in (ours, recipe, tuned))
            row(dataset, model, *times, f"{recipe / ours:.1f}", f"{tuned / ours:.1f}")
            ratios.append(recipe / ours)
    print(f"\nGeometric mean: {statistics.geometric_mean(ratios):.1f}× the recipe.")


if __name__ == "__main__":
    main(sys.argv[1:] or ["cora", "citeseer", "pubmed"])
