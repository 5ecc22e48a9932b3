"""Splits and scores as files, for models outside lp_bench."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import torch
from torch import Tensor

from lp_bench.data.splits import Split
from lp_bench.graph import Graph, Stage
from lp_bench.storage.formats import SPLIT
from lp_bench.storage.tensors import load_tensors, save_tensors

SPLIT_FILE = "split.safetensors"
STAGES = ("valid", "test")
_MESSAGE_GRAPH_FILES = {"valid": "train.csv", "test": "test_graph.csv"}
SAVED_FILES = (
    SPLIT_FILE,
    *_MESSAGE_GRAPH_FILES.values(),
    *(f"{stage}.csv" for stage in STAGES),
    *(f"{stage}_scores.csv" for stage in STAGES),
)


class _NamedStage(NamedTuple):
    """A stage, and for each of its nodes the number that it has in the whole graph."""

    name: str
    stage: Stage
    numbers: Tensor


def _named_stages(split: Split) -> list[_NamedStage]:
    stages = split.stages
    all_nodes = torch.arange(stages.test.graph.num_nodes)
    seen = all_nodes if stages.seen is None else stages.seen
    return [_NamedStage("valid", stages.valid, seen), _NamedStage("test", stages.test, all_nodes)]


def save_split(folder: Path, split: Split, tables: bool) -> None:
    """The pairs to score, for `evaluate`. With `tables`, also as CSV and with the message graphs."""
    tensors = {}
    groups = {}
    for name, stage, numbers in _named_stages(split):
        tensors[f"{name}/positives"] = numbers[stage.positives].int()
        tensors[f"{name}/negatives"] = numbers[stage.negatives].int()
        groups[name] = list(stage.groups)
        for group, (positives, negatives) in stage.groups.items():
            if isinstance(positives, Tensor):
                tensors[f"{name}/{group}/p"] = positives
            if isinstance(negatives, Tensor):
                tensors[f"{name}/{group}/n"] = negatives
        if tables:
            graph = stage.graph
            weights = {} if graph.weights is None else {"weight": graph.weights}
            _write_pairs(folder / _MESSAGE_GRAPH_FILES[name], split, numbers[graph.edges], weights)
            labels = {"label": _labels(stage)}
            _write_pairs(folder / f"{name}.csv", split, numbers[stage.pairs], labels)
    save_tensors(folder / SPLIT_FILE, tensors, {"groups": groups}, SPLIT)


def save_scores(folder: Path, split: Split, scores: Sequence[Tensor]) -> None:
    """Each stage's pairs with their labels and scores."""
    for (name, stage, numbers), stage_scores in zip(_named_stages(split), scores, strict=True):
        columns = {"label": _labels(stage), "score": stage_scores}
        _write_pairs(folder / f"{name}_scores.csv", split, numbers[stage.pairs], columns)


def load_split(folder: Path, graph: Graph) -> dict[str, Stage]:
    """The saved pairs, as stages on the run's whole graph."""
    tensors, header = load_tensors(folder / SPLIT_FILE, SPLIT)
    stages = {}
    for name, group_names in header["groups"].items():
        groups = {}
        for group in group_names:  # A group without a mask covers all pairs of that kind.
            positives = tensors.get(f"{name}/{group}/p", slice(None))
            negatives = tensors.get(f"{name}/{group}/n", slice(None))
            groups[group] = (positives, negatives)
        stages[name] = Stage(
            graph, tensors[f"{name}/positives"].long(), tensors[f"{name}/negatives"].long(), groups
        )
    return stages


def _labels(stage: Stage) -> Tensor:
    return (torch.arange(stage.pairs.shape[1]) < stage.positives.shape[1]).int()


def _write_pairs(path: Path, split: Split, pairs: Tensor, columns: dict[str, Tensor]) -> None:
    import pandas as pd  # Most jobs write no table, and pandas is slow to import.

    from lp_bench.data.files.output import write_table

    source, target = pairs.numpy()
    if split.dataset.names is not None:
        names = pd.Index(split.dataset.names)
        source = names.take(source)
        target = names.take(target)
    values = {name: column.numpy() for name, column in columns.items()}
    write_table(pd.DataFrame({"source": source, "target": target, **values}), path)
