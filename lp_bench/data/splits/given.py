"""A split that someone else made: the user's own files, or those of a benchmark."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from lp_bench.checks import flag, number
from lp_bench.data.dataset import Dataset, Listed, Official
from lp_bench.data.splits.base import Split
from lp_bench.data.splits.negatives import groups_by_class, matched_negatives, with_pairs
from lp_bench.data.splits.roles import share_of
from lp_bench.data.splits.stages import Stages
from lp_bench.errors import LPBenchError, require
from lp_bench.graph import Graph, Stage
from lp_bench.graph.nodes import nodes_in
from lp_bench.graph.stage import EVERYTHING, Groups

_USUAL_VALID = 0.05


class Part(NamedTuple):
    """A held-out file: its links, its [2, Q] negatives if it lists any, and its name in messages."""

    links: Graph
    negatives: Tensor | None
    name: str


class GivenSplit(Split):
    """Trains on the dataset's edges, and tests on the file `test_edges`.

    Validation uses the file `valid_edges`, or else the share `valid` of the training edges, which is
    then held out at random. A file's rows with a `label` of 0 are its negatives. A file without
    them gets one drawn negative for each link. A benchmark that comes with a test file needs no path.
    """

    def __init__(
        self,
        dataset: Dataset,
        seed: int = 0,
        valid_edges: Any = None,
        test_edges: Any = None,
        valid: float | None = None,
        valid_edges_at_test: bool = True,
    ) -> None:
        super().__init__(dataset, seed)
        self.protocol = {
            "valid": _valid_setting(valid, valid_edges),
            "valid_edges_at_test": flag("split.valid_edges_at_test", valid_edges_at_test),
        }
        if valid_edges is None and test_edges is None and dataset.official is not None:
            self.train, self.parts = _published(dataset.official)
        else:
            dataset, self.train, self.parts = _read(dataset, valid_edges, test_edges)
        self.dataset = _with_all_links(dataset, self.train, self.parts)
        _check_files(self.train, list(self.parts.values()), self.dataset.names)
        self.protocol["negatives"] = "matched" if self.parts["test"].negatives is None else "given"
        self.own_negatives = all(part.negatives is None for part in self.parts.values())

    def divide(self, rng: np.random.Generator) -> Stages:
        whole = self.dataset.graph
        if "valid" in self.parts:
            train = self.train
            before_test = _joined(train, self.parts["valid"].links)
            valid = _stage(train, train, self.parts["valid"], whole, rng)
        else:
            before_test = self.train
            held_out = _random_edges(before_test, self.protocol["valid"], rng)
            train = before_test.keep_edges(~held_out)
            part = Part(before_test.keep_edges(held_out), None, "the training file")
            valid = _stage(train, before_test, part, whole, rng)
        taken = with_pairs(whole, valid.negatives)
        if self.protocol["valid_edges_at_test"]:
            return Stages(valid, _stage(before_test, before_test, self.parts["test"], taken, rng))
        return Stages(valid, _stage(train, self.train, self.parts["test"], taken, rng))


def _valid_setting(valid: float | None, valid_edges: Any) -> float | str:
    if valid_edges is None:
        return number("split.valid", _USUAL_VALID if valid is None else valid, below=1)
    require(valid is None, "split.valid_edges already gives the validation: leave out split.valid.")
    return "given"


def _published(official: Official) -> tuple[Graph, dict[str, Part]]:
    """A benchmark's training graph and its test links."""
    require("valid" not in official.pairs, "This dataset has OGB's split: use split=ogb.")
    train = official.train
    train = replace(train, present=nodes_in(train.edges, train.num_nodes))
    return train, {"test": Part(train.with_edges(official.pairs["test"]), None, "the test file")}


def _read(
    dataset: Dataset, valid_edges: Any, test_edges: Any
) -> tuple[Dataset, Graph, dict[str, Part]]:
    """The dataset on the nodes of all files, its training graph, and what the later files hold."""
    require(test_edges is not None, "split=given needs the test links: set split.test_edges=FILE.")
    if dataset.with_files is None:
        raise LPBenchError(
            "split.test_edges needs the training links as an edge list: "
            "set dataset.edges=FILE, and leave out dataset.sample."
        )
    sources = {"test": test_edges}
    if valid_edges is not None:
        sources = {"valid": valid_edges, "test": test_edges}
    grown, files, added = dataset.with_files(list(sources.values()))
    if grown.fitted_on is not None and added.any():
        grown = grown.fitted_on(~added)
    train = replace(grown.graph, present=~added)
    return (
        grown,
        train,
        {stage: _part(train, rows) for stage, rows in zip(sources, files, strict=True)},
    )


def _part(train: Graph, rows: Listed) -> Part:
    """Merge a file's rows into links and negatives. Links are weighted if the training edges are."""
    is_link = rows.labels
    if is_link is None:
        is_link = torch.ones(rows.pairs.shape[1], dtype=torch.bool)
    weights = None
    if train.weights is not None:
        weights = torch.ones(len(is_link)) if rows.weights is None else rows.weights
        weights = weights[is_link]
    links = train.with_edges(rows.pairs[:, is_link], weights)
    require(links.num_edges, f"{rows.label} has no link between two nodes: add the links to find.")
    negatives = train.with_edges(rows.pairs[:, ~is_link]).edges
    return Part(links, negatives if negatives.numel() else None, rows.label)


def _joined(graph: Graph, more: Graph) -> Graph:
    """`graph` with the links of `more`, whose nodes are present from then on."""
    weights = None
    if graph.weights is not None and more.weights is not None:
        weights = torch.cat([graph.weights, more.weights])
    joined = graph.with_edges(torch.cat([graph.edges, more.edges], dim=1), weights)
    if graph.present is None:
        return joined
    return replace(joined, present=graph.present | nodes_in(more.edges, graph.num_nodes))


def _with_all_links(dataset: Dataset, train: Graph, parts: dict[str, Part]) -> Dataset:
    """The dataset that a run saves, so that `predict` offers no link of any file."""
    whole = replace(train, present=None)
    for part in parts.values():
        whole = _joined(whole, part.links)
    official = Official(train, {"test": parts["test"].links.edges}, "auc")
    return replace(
        dataset, graph=whole, official=official, events=None, fitted_on=None, with_files=None
    )


def _check_files(train: Graph, parts: list[Part], names: list[str] | None) -> None:
    """Refuse a link that an earlier file has too, and a negative that is a link by then."""

    def refuse_shared(pairs: Tensor, graph: Graph, what: str, remedy: str) -> None:
        shared = pairs[:, graph.has_edges(pairs)]
        if shared.numel():
            u, v = (node if names is None else names[node] for node in shared[:, 0].tolist())
            pair = f"the pair '{u}' and '{v}' in either order"
            if graph.space.directed:
                pair = f"the link from '{u}' to '{v}'"
            raise LPBenchError(
                f"The split leaks: {shared.shape[1]:,} {what}, such as {pair}. {remedy}"
            )

    earlier = [Part(train, None, "the training file")]
    for part in parts:
        for other in earlier:
            what = f"links of {part.name} are also in {other.name}"
            refuse_shared(part.links.edges, other.links, what, "Remove them from one of the two.")
        earlier.append(part)
        if part.negatives is not None:
            for other in earlier:
                what = f"negatives of {part.name} are links in {other.name}"
                refuse_shared(part.negatives, other.links, what, "Remove those rows with label 0.")


def _random_edges(graph: Graph, share: float, rng: np.random.Generator) -> Tensor:
    """An [E] mask of a random share of the edges."""
    wanted = share_of(graph.num_edges, share)
    require(
        wanted,
        f"The training file is too small: split.valid={share} of its {graph.num_edges} links is "
        "less than one. Raise split.valid, or set split.valid_edges=FILE.",
    )
    return torch.from_numpy(rng.permutation(graph.num_edges) < wanted)


def _stage(
    messages: Graph, known: Graph, part: Part, taken: Graph, rng: np.random.Generator
) -> Stage:
    """The stage of a file. Its nodes without a link in `known` are new, and get groups of their own.

    Drawn negatives avoid the links of `taken`, and have as many new nodes as the positives have.
    """
    positives = part.links.edges
    old = nodes_in(known.edges, known.num_nodes)
    new = nodes_in(positives, known.num_nodes) & ~old
    negatives = part.negatives
    if negatives is None:
        negatives = matched_negatives(taken, positives, old, new, rng)
    groups: Groups = {"": (EVERYTHING, EVERYTHING)}
    if new.any():
        groups |= groups_by_class(positives, negatives, ~old)
    return Stage(messages, positives, negatives, groups)
