"""Epoch time and peak memory of whole commands on generated graphs: scaling.py [EDGES ...]"""

import sys

from processes import epoch_cost
from tables import table


def main(sizes: list[int]) -> None:
    row = table(["Model", "Edges", "Nodes", "Epoch s", "Peak GB"])
    for model in ("sgcn", "gcn"):
        for edges in sizes:
            cost = epoch_cost(f"model={model} dataset=collab_size dataset.links={edges}", 6)
            row(
                model,
                f"{edges:,}",
                f"{edges // 5:,}",
                f"{cost.seconds:.2f}",
                f"{cost.gigabytes:.2f}",
            )


if __name__ == "__main__":
    main([int(word) for word in sys.argv[1:]] or [1_000_000, 10_000_000])
