"""The arrays of a very large graph lie on disk, as a job holds several copies of its edges."""

from typing import TypeVar

import numpy as np
import torch
from torch import Tensor

from lp_bench.storage.mapped import on_disk

#: From this many edges on, the list of them alone takes 512 MiB.
MANY_EDGES = 2**25
Array = TypeVar("Array", Tensor, np.ndarray)


def on_disk_if_huge(array: Array, num_edges: int) -> Array:
    """A lasting array of a graph with `num_edges` edges, moved to disk if those are many."""
    if num_edges < MANY_EDGES:
        return array
    if isinstance(array, np.ndarray):
        return on_disk(torch.from_numpy(array)).numpy()
    return on_disk(array)
