"""The HeaRT protocol (Li et al., 2023): each positive is ranked against hard negatives of its own."""

import numpy as np
import torch
from torch import Tensor

from lp_bench.checks import choice, count, flag
from lp_bench.data.dataset import Dataset
from lp_bench.data.splits.base import Split
from lp_bench.data.splits.hard_negatives import Ranking, hardest
from lp_bench.data.splits.heart_files import STAGES, read_folder
from lp_bench.data.splits.negatives import one_kind_hint, with_pairs
from lp_bench.data.splits.official import official_graphs, three_way_split
from lp_bench.data.splits.roles import TEST, VALID, assign_roles, check_fractions, message_graphs
from lp_bench.data.splits.stages import Stages
from lp_bench.errors import require
from lp_bench.graph import Graph, Stage
from lp_bench.storage.cache import cached
from lp_bench.storage.tensors import Tensors, digest

_USUAL_VALID = 0.05
_USUAL_TEST = 0.1
_USUAL_NEGATIVES = 500
_USUAL_TARGETS = 100_000  # Of each stage of ogbl-ppa.
_MOST_NEGATIVES = 4000
_MOST_PAIRS = 2**28  # Over both stages. Scoring them takes about 50 bytes for each.


class HeartSplit(Split):
    """Each positive (u, v) gets `negatives` of its own: half are (u, ·) and half are (·, v).

    A dataset with an official split keeps its edges. `files` names a folder of HeaRT's archive,
    whose negatives, and edges if it has them, are then used as they are.

    `targets` is the most held-out edges of a stage that are scored. Left unset, all are, unless an
    official split has too many. Then a fixed subset is, as HeaRT does for ogbl-ppa.

    HeaRT treats a graph whose links recur over time, such as ogbl-collab, in its own way: earlier
    links may be negatives, and validation edges are in the test graph.
    """

    monitor = "mrr"

    def __init__(
        self,
        dataset: Dataset,
        seed: int = 0,
        valid: float = _USUAL_VALID,
        test: float = _USUAL_TEST,
        valid_edges_at_test: bool | None = None,
        negatives: int | None = None,
        zeros: str = "shared",
        files: str | None = None,
        targets: int | None = None,
    ) -> None:
        require(
            files is None or not dataset.graph.space.directed,
            "The edges in HeaRT's files have no direction: set dataset.directed=false.",
        )
        super().__init__(dataset if files is None else read_folder(files, dataset), seed)
        self.official = three_way_split(self.dataset)
        self.recurring = dataset.recurring
        self.recurs_over_time = dataset.recurring and dataset.events is not None
        if valid_edges_at_test is None:
            valid_edges_at_test = self.recurs_over_time
        self.protocol = {
            "valid_edges_at_test": flag("split.valid_edges_at_test", valid_edges_at_test)
        }
        if self.official is None:
            self.protocol |= check_fractions(valid, test)
        else:
            require(
                (valid, test) == (_USUAL_VALID, _USUAL_TEST),
                "These edges come with their own split: leave out split.valid and split.test.",
            )
        if files is not None:
            require(
                negatives is None and zeros == "shared" and targets is None,
                "split.files brings its own negatives: "
                "leave out split.negatives, split.zeros and split.targets.",
            )
            self.protocol["negatives"] = "files"
            return
        self.protocol["negatives"] = _checked_count(dataset.graph, negatives)
        self.protocol["zeros"] = choice("split.zeros", zeros, ("shared", "unranked"))
        if targets is not None:
            self.protocol["targets"] = count("split.targets", targets)
        elif self._has_too_many_official_targets():
            self.protocol["targets"] = _USUAL_TARGETS
        if valid_edges_at_test:
            self.protocol["test_negatives_ranked_on"] = "test graph"
        if self.recurring:
            self.protocol["earlier_links_as_negatives"] = self.recurs_over_time

    def _has_too_many_official_targets(self) -> bool:
        if self.official is None:
            return False
        held_out = sum(self.official.pairs[stage].shape[1] for stage in STAGES)
        return held_out * self.protocol["negatives"] > _MOST_PAIRS

    @property
    def _sampling_seed(self) -> int:
        """An official split is the same for every seed, and so are its targets and negatives."""
        return self.seed if self.official is None else 0

    def divide(self, rng: np.random.Generator) -> Stages:
        valid_edges_at_test = self.protocol["valid_edges_at_test"]
        if self.official is None:
            graph = self.dataset.graph
            roles = assign_roles(graph, self.protocol["valid"], self.protocol["test"], rng)
            train, test_graph = message_graphs(graph, roles, valid_edges_at_test)
            pairs = {"valid": graph.edges[:, roles == VALID], "test": graph.edges[:, roles == TEST]}
        else:
            train, test_graph = official_graphs(self.official, valid_edges_at_test)
            pairs = self.official.pairs
        valid = self._scored(pairs, "valid")
        test = self._scored(pairs, "test")
        if self.protocol["negatives"] != "files":
            pairs = pairs | self._generated(train, test_graph, valid, test, pairs["valid"])
        return Stages(
            Stage(train, valid, pairs["valid_negatives"]),
            Stage(test_graph, test, pairs["test_negatives"]),
        )

    def _scored(self, pairs: Tensors, stage: str) -> Tensor:
        """The [2, P] held-out edges of a stage that get negatives."""
        held_out = pairs[stage]
        if f"{stage}_scored" in pairs:
            return held_out[:, pairs[f"{stage}_scored"]]
        most = self.protocol.get("targets")
        if most is None or held_out.shape[1] <= most:
            return held_out
        generator = torch.Generator().manual_seed(self._sampling_seed)
        return held_out[:, torch.randperm(held_out.shape[1], generator=generator)[:most]]

    def _generated(
        self, train: Graph, test_graph: Graph, valid: Tensor, test: Tensor, all_valid: Tensor
    ) -> Tensors:
        """The [2, P, K] negatives of both stages. Nodes are ranked on the stage's message graph.

        `all_valid` also has the validation edges that are not scored.
        """
        _check_total(valid.shape[1] + test.shape[1], self.protocol["negatives"])
        seed = self._sampling_seed
        ranking = Ranking(
            per_end=self.protocol["negatives"] // 2,
            cosine=train.features is not None and self.official is None,  # As in HeaRT on OGB.
            rank_zeros=self.protocol["zeros"] == "shared",
        )

        def make() -> tuple[Tensors, dict]:
            if self.recurs_over_time:
                no_links = train.with_edges(train.edges[:, :0])
                valid_excluded = no_links
                test_excluded = no_links
            else:
                valid_excluded = train
                test_excluded = with_pairs(train, all_valid)
            generator = torch.Generator().manual_seed(seed)
            valid_partners = hardest(train, valid_excluded, valid, ranking, generator)
            test_partners = hardest(test_graph, test_excluded, test, ranking, generator)
            return {"valid": valid_partners, "test": test_partners}, {}

        graphs = (train.fingerprint, test_graph.fingerprint)
        key = digest(*graphs, valid, test, all_valid, seed, *ranking, self.recurs_over_time)
        partners, _ = cached("heart", key, make)
        return {
            "valid_negatives": _paired(valid, partners["valid"]),
            "test_negatives": _paired(test, partners["test"]),
        }


def _paired(positives: Tensor, partners: Tensor) -> Tensor:
    """[2, P] positives (u, v) and [2, P, H] partners of their ends -> [2, P, 2H] negatives."""
    u, v = positives.int()[:, :, None].expand_as(partners)
    partners_of_u, partners_of_v = partners
    return torch.cat([torch.stack([u, partners_of_u]), torch.stack([partners_of_v, v])], dim=2)


def _checked_count(graph: Graph, negatives: int | None) -> int:
    """Left unset: 500, or fewer if some node has under 250 others to be paired with."""
    linked = torch.maximum(graph.out_degrees, graph.in_degrees)
    unlinked = graph.space.partner_counts(torch.arange(graph.num_nodes)) - linked
    most = 2 * int(unlinked.min())
    require(
        most,
        "A node is linked to all others, so it has no negatives: use split=random."
        + one_kind_hint(graph),
    )
    if negatives is None:
        return min(_USUAL_NEGATIVES, most)
    count("split.negatives", negatives, 2, min(most, _MOST_NEGATIVES))
    require(negatives % 2 == 0, f"split.negatives={negatives} is odd: each end gets half of them.")
    return negatives


def _check_total(positives: int, negatives: int) -> None:
    require(
        positives * negatives <= _MOST_PAIRS,
        f"split=heart would give {positives:,} held-out edges {negatives} negatives each, and the "
        f"limit is {_MOST_PAIRS:,} pairs: lower split.negatives or split.targets.",
    )
