"""One of several equal parts of a prediction, for the tasks of a job array."""

import re
from typing import TYPE_CHECKING

from lp_bench.errors import require

if TYPE_CHECKING:  # The command line checks a shard before it imports torch.
    from torch import Tensor

#: "I/N" or (I, N): part I of N, counted from 1. None is the whole.
Shard = str | tuple[int, int] | None
NO_SHARDS_OF_TOP = (
    "The best links of the whole graph depend on all nodes at once, so they have no shards: "
    "leave out shard, or ask for k links per node."
)
NO_SHARDS_OF_VIEWS = (
    "A pair's views depend on the other links in the call, so they have no shards: leave out shard."
)


def part_of(whole: "Tensor", shard: Shard) -> "Tensor":
    """The shard's run of [B] nodes or [2, P] pairs. The runs of all shards, in order, are the whole."""
    if shard is None:
        return whole
    number, total = checked_shard(shard)
    length = whole.shape[-1]
    start = length * (number - 1) // total
    stop = length * number // total
    return whole[..., start:stop]


def checked_shard(shard: Shard) -> tuple[int, int]:
    """I and N."""
    text = "/".join(map(str, shard)) if isinstance(shard, tuple | list) else str(shard)
    found = re.fullmatch(r"(\d{1,9})/(\d{1,9})", text)
    require(
        found and 1 <= int(found[1]) <= int(found[2]),
        f"shard={text} is not possible: write I/N with I from 1 to N, as in shard=1/8.",
    )
    assert found is not None
    return int(found[1]), int(found[2])
