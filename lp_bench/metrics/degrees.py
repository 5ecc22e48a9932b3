"""Accuracy by the number of neighbours that a link's ends have."""

from typing import Any

import torch
from torch import Tensor

from lp_bench.graph import Stage
from lp_bench.graph.kernels.indexing import ascending

#: The name of each band of degrees, and the lowest degree in it.
DEGREE_BANDS = {"0": 0, "1": 1, "2-4": 2, "5-9": 5, "10-29": 10, "30-99": 30, "100+": 100}


def auc_by_degree(stage: Stage, scores: Tensor) -> dict[str, dict[str, Any]]:
    """For each band that has any of the headline's links, their number and their AUC.

    A link belongs to the band of its end with fewer neighbours in the message graph. Every band
    is compared with all negatives, so the mean over the links is the headline's AUC.
    """
    positives, negatives = stage.separate(scores)
    if not positives.numel() or not negatives.numel():
        return {}
    negatives = ascending(negatives.flatten())
    lower = torch.searchsorted(negatives, positives.contiguous())
    no_higher = torch.searchsorted(negatives, positives.contiguous(), right=True)
    outranked_share = (lower + no_higher).double() / (2 * len(negatives))

    headline, _ = stage.groups[""]
    degrees = stage.graph.degrees[stage.positives[:, headline]].amin(0)
    bands = torch.bucketize(degrees, torch.tensor(list(DEGREE_BANDS.values())), right=True) - 1
    found = {}
    for band, name in enumerate(DEGREE_BANDS):
        shares = outranked_share[bands == band]
        if len(shares):
            found[name] = {"links": len(shares), "auc": float(shares.mean())}
    return found
