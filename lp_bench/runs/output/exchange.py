"""Splits and scores as files, for models outside lp_bench."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from lp_bench.data.splits import Split
from lp_bench.graph import Graph, Stage
from lp_bench.storage.tensors import load_tensors, save_tensors

SPLIT_FILE = "split.safetensors"
STAGES = ("valid", "test")
SAVED_FILES = (
    *(SPLIT_FILE, "train.csv", "test_graph.csv"),
    *(f"{stage}{kind}.csv" for stage in STAGES for kind in ("", "_scores")),
)


def _renumbered(split: Split, pairs: Tensor, early: bool) -> Tensor:
    seen = split.stages.seen
    return seen[pairs] if early and seen is not None else pairs


def _write(path: Path, split: Split, pairs: Tensor, early: bool, **columns: Any) -> None:
    import pandas as pd

    from lp_bench.data.files.output import write_table

    ends, names = _renumbered(split, pairs, early).numpy(), split.dataset.names
    source, target = ends if names is None else (pd.Index(names).take(end) for end in ends)
    filled = {name: np.asarray(column) for name, column in columns.items() if column is not None}
    write_table(pd.DataFrame({"source": source, "target": target, **filled}), path)


def _labels(stage: Stage) -> Tensor:
    return (torch.arange(stage.pairs.shape[1]) < stage.positives.shape[1]).int()


def save_split(folder: Path, split: Split, tables: bool) -> None:
    """The pairs to score, for `evaluate`. With `tables`, also as CSV and with the message graphs."""
    tensors = {}
    for name, stage in zip(STAGES, split.stages.scored, strict=True):
        early = name == "valid"
        tensors[f"{name}/positives"] = _renumbered(split, stage.positives, early).int()
        tensors[f"{name}/negatives"] = _renumbered(split, stage.negatives, early).int()
        for group, selectors in stage.groups.items():
            for kind, mask in zip("pn", selectors, strict=True):
                if isinstance(mask, Tensor):
                    tensors[f"{name}/{group}/{kind}"] = mask.clone()
        if tables:
            graph = stage.graph
            edges = folder / ("train.csv" if early else "test_graph.csv")
            _write(edges, split, graph.edges, early, weight=graph.weights)
            _write(folder / f"{name}.csv", split, stage.pairs, early, label=_labels(stage))
    groups = {
        name: list(stage.groups) for name, stage in zip(STAGES, split.stages.scored, strict=True)
    }
    save_tensors(folder / SPLIT_FILE, tensors, {"groups": groups})


def save_scores(folder: Path, split: Split, scores: Sequence[Tensor]) -> None:
    for name, stage, found in zip(STAGES, split.stages.scored, scores, strict=True):
        path = folder / f"{name}_scores.csv"
        _write(path, split, stage.pairs, name == "valid", label=_labels(stage), score=found)


def load_split(folder: Path, graph: Graph) -> dict[str, Stage]:
    """The saved pairs, as stages on the run's whole graph."""
    tensors, header = load_tensors(folder / SPLIT_FILE)

    def selector(key: str) -> Tensor | slice:
        return tensors.get(key, slice(None))

    return {
        name: Stage(
            graph,
            tensors[f"{name}/positives"].long(),
            tensors[f"{name}/negatives"].long(),
            {g: (selector(f"{name}/{g}/p"), selector(f"{name}/{g}/n")) for g in groups},
        )
        for name, groups in header["groups"].items()
    }
