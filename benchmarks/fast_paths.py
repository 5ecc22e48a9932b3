"""What each speed trick saves in a real job: fast_paths.py [TRICK ...]

Each job runs with the trick and with the plain operation that it replaces, by turns. The figures
are the least CPU seconds of each, on one thread, without Python's start-up.
"""

import contextlib
import io
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple
from unittest import mock

import torch
from torch import Tensor

import lp_bench
from lp_bench.graph import Pairs
from lp_bench.graph.kernels import fast_paths as sparse
from lp_bench.graph.kernels.indexing import grouped_by_sorting
from lp_bench.nn import fast_paths as dense

REPEATS = 3


class Trick(NamedTuple):
    """The `attribute` of `owner`, the `plain` function to put in its place, and a job that uses it."""

    owner: Any
    attribute: str
    plain: Callable
    job: dict[str, Any]


def job(model: str, dataset: str, epochs: int | None = None, **settings: Any) -> dict[str, Any]:
    if epochs is not None:
        settings["trainer__max_epochs"] = epochs
    return {"model": model, "dataset": dataset, **settings}


def torch_sparse_product(ptr: Tensor, col: Tensor, values: Tensor, matrix: Tensor) -> Tensor:
    shape = (len(ptr) - 1, len(matrix))
    return torch.sparse_csr_tensor(ptr, col, values, shape, check_invariants=False) @ matrix


def gathered_products(pairs: Pairs, first: Tensor, second: Tensor) -> Tensor:
    return pairs.gathered_cross(first.detach(), second.detach())


def binary_search(key_set: sparse.KeySet, keys: Tensor) -> Tensor:
    places = torch.searchsorted(key_set.keys, keys).clamp_(max=len(key_set.keys) - 1)
    return key_set.keys.take(places) == keys


def one_draw_each(like: Tensor) -> Tensor:
    return torch.randint_like(like, dense.BYTE_VALUES)


SGCN = job("sgcn", "pubmed", 100)
PHOTO = job("sgcn", "photo", 40)
LISTS = job("sgcn", "pubmed", 20, metrics=["recall@20"])
TRICKS = {
    "numpy_sort": Trick(sparse, "numpy_sort", lambda values: values.sort().values, SGCN),
    "numpy_search": Trick(sparse, "numpy_search", partial(torch.searchsorted, right=True), PHOTO),
    "counting_sort": Trick(sparse, "counting_sort", grouped_by_sorting, SGCN),
    "two_level_top_k": Trick(sparse, "two_level_top_k", torch.topk, LISTS),
    "bag_product": Trick(sparse, "bag_product", torch_sparse_product, SGCN),
    "transpose_blocks": Trick(sparse, "transpose_blocks", lambda *_: 1, job("sgcn", "physics", 8)),
    "sampled_products": Trick(Pairs, "cross", gathered_products, SGCN),
    "KeySet": Trick(sparse.KeySet, "contains", binary_search, job("cn", "computers")),
    "convolution_pays": Trick(dense, "convolution_pays", lambda *_: False, PHOTO),
    "random_bytes": Trick(dense, "random_bytes", one_draw_each, job("teacher", "cora", 20)),
    "tanh": Trick(dense, "tanh", torch.tanh, job("seal", "cora", 1)),
}


def cpu_seconds(settings: dict[str, Any]) -> float:
    output = io.StringIO()
    with contextlib.redirect_stdout(output), contextlib.redirect_stderr(output):
        start = time.process_time()
        lp_bench.train(**settings)
        return time.process_time() - start


def measure(name: str) -> None:
    trick = TRICKS[name]
    cpu_seconds(trick.job)  # This loads the dataset and whatever the job imports.
    fast = []
    plain = []
    for _ in range(REPEATS):
        fast.append(cpu_seconds(trick.job))
        with mock.patch.object(trick.owner, trick.attribute, trick.plain):
            plain.append(cpu_seconds(trick.job))
    print(
        f"{name}: {trick.job['model']} on {trick.job['dataset']} takes {min(fast):.2f} s with it "
        f"and {min(plain):.2f} s without ({min(plain) / min(fast) - 1:+.0%})",
        flush=True,
    )


def main(names: list[str]) -> None:
    torch.set_num_threads(1)
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        for name in names or TRICKS:
            measure(name)


if __name__ == "__main__":
    main(sys.argv[1:])
