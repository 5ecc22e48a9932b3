"""From a job's settings to its dataset, split and model."""

import json
import re
from functools import lru_cache
from typing import Any

import hydra.utils

from lp_bench.data.dataset import Dataset
from lp_bench.data.downsample import downsample
from lp_bench.data.splits import Split
from lp_bench.errors import LPBenchError
from lp_bench.models import LinkPredictor
from lp_bench.runs.memory import check_fit
from lp_bench.runs.settings.config import Job
from lp_bench.runs.settings.identity import contents

COMMON_DATASET_KEYS = ("sample", "sample_seed", "new_share")


def arguments(settings: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in settings.items() if key != "_target_"}


def target_of(group: str, settings: dict[str, Any]) -> Any:
    try:
        return hydra.utils._locate(settings["_target_"])
    except (ImportError, ValueError) as error:
        raise LPBenchError(
            f"Cannot import {settings['_target_']}, the {group}'s _target_ "
            f"({error.__cause__ or error}): check the name and PYTHONPATH."
        ) from error


def build(group: str, settings: dict[str, Any], *leading: Any) -> Any:
    """Call `_target_`. Unlike Hydra's `instantiate`, this leaves our own errors unwrapped."""
    target = target_of(group, settings)
    try:
        return target(*leading, **arguments(settings))
    except TypeError as error:
        if found := re.search(r"unexpected keyword argument '(\w+)'", str(error)):
            raise LPBenchError(
                f"This {group} has no setting {group}.{found[1]}: remove it."
            ) from error
        raise


def build_dataset(job: Job) -> Dataset:
    settings = job.config["dataset"]
    return _remembered(json.dumps(settings), *contents(settings))


@lru_cache(maxsize=1)
def _remembered(settings: str, *file_contents: str) -> Dataset:
    """The last dataset stays in memory for the next job, unless one of its files changes."""
    return make_dataset(json.loads(settings))


def forget_dataset() -> None:
    """Also frees the copies that its graphs keep on a GPU."""
    _remembered.cache_clear()


def make_dataset(settings: dict[str, Any]) -> Dataset:
    return sampled(
        build("dataset", {k: v for k, v in settings.items() if k not in COMMON_DATASET_KEYS}),
        settings,
    )


def sampled(dataset: Dataset, settings: dict[str, Any]) -> Dataset:
    size, seed = settings["sample"], settings["sample_seed"]
    return dataset if size is None else downsample(dataset, size, seed)


def build_split(job: Job, dataset: Dataset, seed: int) -> Split:
    return build("split", job.config["split"], dataset, seed)


def build_model(job: Job, split: Split) -> LinkPredictor:
    """The model, unless it cannot work under this split."""
    settings, shape = job.config["model"], split.stages.train.shape
    check_fit(settings, shape.num_nodes, shape.width)
    model = build("model", settings, shape)
    model.check_graph(split.stages.train)
    model.arrivals = split.arrivals
    if split.arrivals and (reason := model.why_not_new_nodes()):
        raise LPBenchError(
            f"{job.names['model']} cannot score the new nodes of split={job.names['split']}: "
            f"{reason}. Choose another model or split."
        )
    return model
