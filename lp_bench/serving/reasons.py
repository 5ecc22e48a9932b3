"""The column `why`: the kinds of evidence that raised each score most."""

from typing import Any

import torch
from torch import Tensor

from lp_bench.graph import Pairs
from lp_bench.models.protocols import ExplainsScores

_MOST_REASONS = 3
_LEAST_GAIN = 0.05
_CHUNK_PAIRS = 2**16


def reasons(model: ExplainsScores, encoding: Any, pairs: Tensor, num_nodes: int) -> list[str]:
    """For each of the [2, P] pairs, a text such as `walks +2.1; degrees +0.4`."""
    texts: list[str] = []
    if not pairs.numel():
        return texts
    for chunk in pairs.split(_CHUNK_PAIRS, dim=1):
        contributions = model.contributions(encoding, Pairs(chunk, num_nodes))
        kinds = [kind.replace("_", " ") for kind in contributions]
        table = torch.stack(list(contributions.values()), dim=1)
        gains, places = table.topk(min(_MOST_REASONS, len(kinds)))
        for own_gains, own_places in zip(gains.tolist(), places.tolist(), strict=True):
            named = zip(own_gains, own_places, strict=True)
            parts = [f"{kinds[place]} {gain:+.1f}" for gain, place in named if gain >= _LEAST_GAIN]
            texts.append("; ".join(parts))
    return texts
