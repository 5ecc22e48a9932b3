"""Recommendation benchmarks that were published as a training file and a test file."""

from functools import partial
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from lp_bench.checks import choice
from lp_bench.data.dataset import Dataset, Official
from lp_bench.data.download import Counts, obtain
from lp_bench.data.merging import refuse_direction
from lp_bench.graph import Graph
from lp_bench.storage.tensors import Tensors

LAYOUTS = ("lists", "rows")


def load(
    layout: str, train: dict[str, Any], test: dict[str, Any], directed: bool = False
) -> Dataset:
    """A bipartite graph of users and items, with the two files as its official split.

    Each line of a file starts with a user's number. In the layout `lists`, all of the user's items
    follow. In the layout `rows`, one item follows, and the rest of the line is ignored.

    `train` and `test` each give a file's `url`, its `name` in a mirror, and the numbers of `users`,
    `items` and `edges` that it must hold. The nodes are named by the numbers in the files.
    """
    choice("dataset.layout", layout, LAYOUTS)
    refuse_direction(
        directed, "this benchmark is bipartite, so its links all go from users to items"
    )
    train_rows = _obtain_rows(layout, **train)
    test_rows = _obtain_rows(layout, **test)
    user_ids, item_ids = torch.cat([train_rows, test_rows], dim=1)
    users, user_nodes = user_ids.unique(return_inverse=True)
    items, item_places = item_ids.unique(return_inverse=True)
    links = torch.stack([user_nodes, len(users) + item_places])
    train_links, test_links = links.split([train_rows.shape[1], test_rows.shape[1]], dim=1)
    graph = Graph.of(len(users) + len(items), links, left=len(users))
    return Dataset(
        graph,
        names=[str(number) for number in users.tolist() + items.tolist()],
        official=Official(graph.with_edges(train_links), {"test": test_links}, "recall@20"),
    )


def _obtain_rows(layout: str, url: str, name: str, users: int, items: int, edges: int) -> Tensor:
    """The [2, R] numbers of the user and the item of each interaction."""
    counts = {"users": users, "items": items, "edges": edges}
    return obtain(url, partial(_read, layout), counts, name=name)["rows"]


def _read(layout: str, path: Path) -> tuple[Tensors, Counts]:
    users: list[int] = []
    items: list[int] = []
    for line in path.read_text(encoding="ascii").splitlines():
        words = line.split()
        if not words:
            continue
        listed = words[1:] if layout == "lists" else words[1:2]
        users += [int(words[0])] * len(listed)
        items += map(int, listed)
    counts = {"users": len(set(users)), "items": len(set(items)), "edges": len(items)}
    return {"rows": torch.tensor([users, items])}, counts
