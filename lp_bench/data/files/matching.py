"""Feature rows, matched to the nodes of an edge list."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse
from torch import Tensor

from lp_bench.checks import choice
from lp_bench.data.dataset import Dataset, as_features
from lp_bench.data.files.features import read_features
from lp_bench.data.files.tables import SIDES, in_order
from lp_bench.errors import require


class FeatureMatch:
    """A node that has a row and no edge joins the graph."""

    def __init__(
        self,
        features: Any,
        sides: list[pd.Index],
        *,
        node: str | int | None = None,
        layout: str | None = None,
        columns: dict | None = None,
        side: str | None = None,
        features_header: bool | None = None,
        **reading: Any,
    ) -> None:
        known = sides[0].append(sides[1:]).unique()
        self.source = found = read_features(
            features,
            known,
            node=node,
            layout=layout,
            kinds=columns or {},
            header=features_header,
            **reading,
        )
        covered = [i for i, names in enumerate(sides) if names.isin(found.nodes).any()]
        require(covered, f"{found.label} describes no node of the edge list, such as '{known[0]}'.")
        if side is not None and len(sides) == 2:
            covered = [SIDES.index(choice("dataset.side", side, SIDES))]
        extra = found.nodes.difference(sides[covered[0]].append([sides[i] for i in covered[1:]]))
        if len(covered) == 2:
            unclear = extra.append(sides[0].intersection(sides[1]))
            require(
                not len(unclear),
                f"{found.label} describes '{''.join(unclear[:1])}', whose side is unclear: remove that "
                "row or, if the file covers one side, set dataset.side=source or dataset.side=target.",
            )
        self.sides = [
            in_order(s.append(extra)) if i == covered[0] else s for i, s in enumerate(sides)
        ]
        rows = [
            found.nodes.get_indexer(s) if i in covered else np.full(len(s), -1)
            for i, s in enumerate(self.sides)
        ]
        for i in covered:
            absent = self.sides[i][rows[i] < 0]
            require(
                found.sparse or not len(absent),
                f"{found.label} has no row for node '{''.join(absent[:1])}' ({len(absent):,} such "
                "nodes): add one, with empty cells if need be.",
            )
        self.rows, self.side = np.concatenate(rows), SIDES[covered[0]]
        counts = {
            "have no edge": len(extra),
            "have no row and get zeros": int((self.rows < 0).sum()),
        }
        self.notes = [f"{n:,} nodes {what}" for what, n in counts.items() if n]

    def attach(self, dataset: Dataset, fit_on: Tensor | None = None) -> Dataset:
        has_row, size = self.rows >= 0, len(self.source.nodes)
        chosen = np.zeros(size, dtype=bool)
        chosen[self.rows[has_row if fit_on is None else has_row & fit_on.numpy()]] = True
        preparation = self.source.fit(chosen)
        entries = (
            np.ones(has_row.sum(), np.float32),
            (np.flatnonzero(has_row), self.rows[has_row]),
        )
        x = scipy.sparse.csr_array(entries, (len(self.rows), size)) @ self.source.matrix(
            preparation
        )
        if fit_on is None:
            note = f"{self.source.label}: {'; '.join([*self.source.notes, *self.notes])}"
            dataset = replace(dataset, notes=[*dataset.notes, note])
        return replace(
            dataset,
            graph=replace(dataset.graph, features=as_features(x)),
            preparation=preparation | {"side": self.side},
            fitted_on=lambda mask: self.attach(dataset, mask),
        )
