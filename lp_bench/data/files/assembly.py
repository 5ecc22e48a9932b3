"""Named links to a dataset: nodes get their numbers, repeats are merged and features attached."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from lp_bench.data.dataset import Dataset, Events, merge_rows
from lp_bench.data.files.links import Links
from lp_bench.data.files.naming import Coded, are_whole_numbers, in_order, positions
from lp_bench.data.files.settings import Settings, is_off
from lp_bench.errors import require

_MOST_COMPARED_NAMES = 200_000


def assemble(
    links: Links, features: Any, settings: Settings, further: Sequence[tuple[Coded, Coded]] = ()
) -> tuple[Dataset, list[pd.Index]]:
    """The dataset, and the names on each of its sides. The ends in `further` only add nodes."""
    sides = _sides(links, further)
    match = None
    if not is_off(features) and (features is not None or links.attributes is not None):
        from lp_bench.data.files.matching import match_features  # scikit-learn is slow to import.

        match = match_features(features, links, sides, settings)
    if match is not None:
        sides = match.sides
    pairs = numbered_pairs(links.sources, links.targets, sides)
    weights = None if links.weights is None else torch.tensor(links.weights)
    left = len(sides[0]) if links.bipartite else None
    graph, weights, note = merge_rows(sum(map(len, sides)), pairs, weights, left)
    require(graph.num_edges, f"{links.label} links each node only to itself: check its columns.")
    dataset = Dataset(
        graph,
        names=[name for side in sides for name in side.tolist()],
        events=None if links.times is None else Events(pairs, weights, torch.tensor(links.times)),
        notes=[*links.notes, *_look_alikes(sides), note],
    )
    return (dataset if match is None else match.attach(dataset)), sides


def _sides(links: Links, further: Sequence[tuple[Coded, Coded]]) -> list[pd.Index]:
    """The names of the sources and of the targets, or of all nodes if they are of one kind."""
    sources = [links.sources.names, *(ends[0].names for ends in further)]
    targets = [links.targets.names, *(ends[1].names for ends in further)]
    if links.nodes is not None:
        sources.append(links.nodes[0])
        targets.append(links.nodes[1])
    groups = [sources, targets] if links.bipartite else [sources + targets]
    return [in_order(first.append(others)) for first, *others in groups]


def _look_alikes(sides: list[pd.Index]) -> list[str]:
    """A note on names that differ only in letter case, letter width or a final full stop."""
    for names in sides:
        if len(names) <= _MOST_COMPARED_NAMES and not are_whole_numbers(names):
            plain = names.str.normalize("NFKC").str.lower().str.removesuffix(".")
            repeated = plain[plain.duplicated()]
            if len(repeated):
                first, second, *_ = names[plain == repeated[0]]
                return [f"names that look alike, such as {first!r} and {second!r}, are two nodes"]
    return []


def numbered_pairs(sources: Coded, targets: Coded, sides: list[pd.Index]) -> Tensor:
    """[2, R] node numbers. The targets of a bipartite graph are numbered after its sources."""
    first_target = len(sides[0]) if len(sides) == 2 else 0
    pairs = np.empty((2, len(sources.codes)), dtype=np.int64)
    pairs[0] = positions(sources.names, sides[0])[sources.codes]
    pairs[1] = positions(targets.names, sides[-1])[targets.codes] + first_target
    return torch.from_numpy(pairs)
