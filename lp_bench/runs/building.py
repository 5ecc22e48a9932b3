"""From a job's settings to its dataset, split and model."""

import json
import pkgutil
from collections.abc import Callable
from functools import lru_cache
from importlib import import_module
from inspect import Parameter
from typing import Any

from torch import Tensor

from lp_bench.data.dataset import Dataset
from lp_bench.data.downsample import downsample
from lp_bench.data.splits import Split
from lp_bench.errors import LPBenchError, require
from lp_bench.graph import Graph
from lp_bench.models import LinkPredictor
from lp_bench.models.sampled import SAMPLED_FORMS
from lp_bench.runs.memory import check_fit
from lp_bench.runs.settings.identity import file_hashes
from lp_bench.runs.settings.job import COMMON_DATASET_KEYS, Job
from lp_bench.sampling import NegativeSampler, Training
from lp_bench.signatures import check_name, check_type, setting_parameters, takes_any_setting
from lp_bench.storage.code import code_digest


def import_plugin(module: str | None) -> None:
    """Import the user's module, which makes its models and views known."""
    if module is None:
        return
    try:
        import_module(module)
    except ImportError as error:
        raise LPBenchError(f"Cannot import plugin={module} ({error}): check PYTHONPATH.") from error


def target_of(group: str, settings: dict[str, Any]) -> Any:
    """The class or function that `_target_` names."""
    name = str(settings["_target_"])
    try:
        return pkgutil.resolve_name(name)
    except (ImportError, AttributeError, ValueError) as error:
        raise LPBenchError(
            f"Cannot import {name}, the {group}'s _target_ ({error}): "
            "check the name and PYTHONPATH."
        ) from error


def checked_arguments(
    group: str, settings: dict[str, Any], target: Callable[..., Any], leading: int
) -> dict[str, Any]:
    """The settings as keyword arguments, which follow `leading` positional ones.

    An unknown name and a wrong type are refused. A null stands for the parameter's default.
    """
    given = {name: value for name, value in settings.items() if name != "_target_"}
    parameters = dict(list(setting_parameters(target).items())[leading:])
    if not takes_any_setting(target):
        for name in given:
            check_name(group, name, list(parameters))
    for name, parameter in parameters.items():
        has_default = parameter.default is not Parameter.empty
        if has_default and given.get(name) is None:
            given.pop(name, None)
        elif name in given:
            check_type(f"{group}.{name}", given[name], parameter.annotation)
    return given


def build(group: str, settings: dict[str, Any], *leading: Any) -> Any:
    """Call `_target_`. Unlike Hydra's `instantiate`, this leaves our own errors unwrapped."""
    target = target_of(group, settings)
    arguments = checked_arguments(group, settings, target, len(leading))
    try:
        return target(*leading, **arguments)
    except TypeError as error:
        require(
            "required positional argument" not in str(error),
            f"The {group}'s YAML file lacks a setting ({error}): add it there.",
        )
        raise


def load_dataset(job: Job, objects: dict[str, Any] | None = None) -> Dataset:
    """The job's dataset. `objects` stand in for the settings that would name files."""
    settings = job.dataset.settings
    if objects:
        return _make_dataset(settings | objects)
    version = (*file_hashes(settings), code_digest([job.dataset.target]))
    return _last_dataset(json.dumps(settings), version)


@lru_cache(maxsize=1)
def _last_dataset(settings: str, version: tuple[str, ...]) -> Dataset:
    """The dataset stays in memory for the next job, unless its files or its code change."""
    return _make_dataset(json.loads(settings))


def forget_dataset() -> None:
    """Free the last dataset, with the copies that its graphs keep on a GPU."""
    _last_dataset.cache_clear()


def _make_dataset(settings: dict[str, Any]) -> Dataset:
    own = {name: value for name, value in settings.items() if name not in COMMON_DATASET_KEYS}
    if settings["sample"] is None:
        require(
            not settings["sample_seed"], "dataset.sample_seed acts only with dataset.sample=NODES."
        )
        return build("dataset", own)
    dataset = build("dataset", own)
    return downsample(dataset, settings["sample"], settings["sample_seed"])


def build_split(job: Job, dataset: Dataset, seed: int) -> Split:
    """The job's protocol on the dataset, for one seed."""
    return build("split", job.split.settings, dataset, seed)


def build_training(job: Job, split: Split, graph: Graph | None = None) -> Training:
    """What a model may know under this split. `graph` replaces the training graph, to refit."""
    negatives = build("negatives", job.negatives.settings)
    require(
        isinstance(negatives, NegativeSampler),
        f"{job.negatives.target} is no negative sampler: subclass lp_bench.sampling.NegativeSampler.",
    )
    return Training(graph or split.stages.train, split.arrivals, negatives)


def _model_settings(job: Job) -> dict[str, Any]:
    """The model's settings. Under `sampling.fanout`, they are those of its sampled form."""
    settings = job.model.settings
    if job.sampling["fanout"] is None:
        return settings
    sampled = SAMPLED_FORMS.get(target_of("model", settings))
    if sampled is None:
        raise LPBenchError(
            f"{job.model.name} cannot use sampling.fanout: leave the setting out, or choose a model "
            "that passes messages, such as sage, gcn, gat or sgcn."
        )
    target = f"{sampled.__module__}.{sampled.__name__}"
    return settings | {"_target_": target, "sampling": job.sampling}


def model_arguments(job: Job) -> dict[str, Any]:
    """The arguments of the model's constructor, besides the shape."""
    settings = _model_settings(job)
    cls = target_of("model", settings)
    require(
        isinstance(cls, type) and issubclass(cls, LinkPredictor),
        f"{job.model.target} is no model: subclass lp_bench.models.LinkPredictor.",
    )
    return checked_arguments("model", settings, cls, leading=1)


def _feature_copy_bytes(graph: Graph, arguments: dict[str, Any]) -> int:
    """On the whole graph, a layer holds dense features once propagated, and also once normalised."""
    if not isinstance(graph.features, Tensor):
        return 0
    copies = 1 if arguments.get("normalize") == "none" else 2
    return copies * graph.features.nbytes


def build_model(job: Job, training: Training) -> LinkPredictor:
    """The job's untrained model, unless it cannot work on this graph or under this split."""
    shape = training.graph.shape
    arguments = model_arguments(job)
    settings = _model_settings(job)
    cls = target_of("model", settings)
    needed = cls.training_bytes(shape, arguments)
    if cls in SAMPLED_FORMS:
        needed += _feature_copy_bytes(training.graph, arguments)
    check_fit(needed, shape, can_sample=cls in SAMPLED_FORMS)
    model = build("model", settings, shape)
    model.check_graph(training.graph)
    if training.arrivals and (reason := model.why_not_new_nodes()):
        raise LPBenchError(
            f"{job.model.name} cannot score the new nodes of split={job.split.name}: "
            f"{reason}. Choose another model or split."
        )
    return model
