"""Named links to a dataset: nodes get their numbers, repeats are merged and features attached."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from lp_bench.data.dataset import Dataset, Events
from lp_bench.data.files import words
from lp_bench.data.files.links import Links
from lp_bench.data.files.naming import Coded, are_whole_numbers, in_order, positions
from lp_bench.data.files.roles.filters import stated_filters
from lp_bench.data.files.settings import SIDES, Settings, is_off
from lp_bench.data.layout import SPELLING, Layout
from lp_bench.data.merging import Merged, is_mirrored, merge_rows, refuse_direction
from lp_bench.errors import require
from lp_bench.graph import LinkSpace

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
    merged = merge_rows(_space(links, sides, pairs, weights, settings), pairs, weights)
    graph = merged.graph
    require(graph.num_edges, f"{links.label} links each node only to itself: check its columns.")
    events = None
    if links.times is not None:
        events = Events(pairs, merged.weights, torch.tensor(links.times))
    dataset = Dataset(
        graph,
        names=[name for side in sides for name in side.tolist()],
        events=events,
        notes=[
            *links.notes,
            *_look_alikes(sides),
            merged.note,
            *_on_direction(links, merged, settings),
        ],
        ends=[links.title(end) for end in SIDES] if graph.space.directed and links.header else None,
        layout=_layout(links, settings, mirrored=_is_halved(weights, merged.weights)),
    )
    return (dataset if match is None else match.attach(dataset)), sides


def _layout(links: Links, settings: Settings, mirrored: bool) -> Layout:
    stated = {name: getattr(settings, name) for name in SPELLING}
    spelling = links.spelling | {key: value for key, value in stated.items() if value is not None}
    where = stated_filters(settings)
    return Layout(links.roles, links.header, links.width, where, spelling, mirrored, links.is_table)


def _is_halved(read: Tensor | None, counted: Tensor | None) -> bool:
    """Whether merging took the rows for a list of each link in both directions."""
    return read is not None and counted is not None and bool(counted[0] < read[0])


def _space(
    links: Links, sides: list[pd.Index], pairs: Tensor, weights: Tensor | None, settings: Settings
) -> LinkSpace:
    """Rows that mirror each other are undirected, or each hidden link would show in its reverse."""
    num_nodes = sum(map(len, sides))
    if links.bipartite:
        return LinkSpace.of(num_nodes, left=len(sides[0]))
    if links.directed and _holds_each_link_twice(links, num_nodes, pairs, weights):
        refuse_direction(settings.directed, f"{links.label} holds every link both ways alike")
        return LinkSpace.of(num_nodes)
    return LinkSpace.of(num_nodes, directed=bool(links.directed))


def _holds_each_link_twice(
    links: Links, num_nodes: int, pairs: Tensor, weights: Tensor | None
) -> bool:
    """A reverse at another time is an answer, and not the same link again."""
    if not is_mirrored(num_nodes, pairs, weights):
        return False
    if links.times is None:
        return True
    time_ranks = torch.tensor(links.times).unique(return_inverse=True)[1] + 1
    return is_mirrored(num_nodes, pairs, time_ranks)


def _on_direction(links: Links, merged: Merged, settings: Settings) -> list[str]:
    """A note on a direction that is kept, or on one that the user may want to keep."""
    if settings.directed:
        return [merged.one_way_share]
    if merged.graph.space.directed:
        declared = "the input declares a direction (else set dataset.directed=false)"
        return [f"{declared}: {merged.one_way_share}"]
    if links.directed:
        return ["the input declares a direction, but it holds every link both ways alike"]
    has_directed_titles = words.stem(links.title("source")) in words.SENDER
    may_be_directed = merged.looks_directed or (has_directed_titles and merged.one_way > 0)
    return [merged.direction_hint] if links.directed is None and may_be_directed else []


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
