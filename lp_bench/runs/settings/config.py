"""Where settings are checked: Hydra's untyped config comes in, and a `Job` goes on."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from omegaconf import DictConfig, OmegaConf

from lp_bench.checks import choice
from lp_bench.errors import require
from lp_bench.runs.settings.composing import CONF, composed, options, without_hydra
from lp_bench.runs.settings.job import MODEL_SHORTHANDS, Choice, Job, Origin, setting_names
from lp_bench.runs.settings.overrides import implied, key_of
from lp_bench.runs.settings.presets import apply_preset, preset_values
from lp_bench.runs.settings.sampling import apply_fanout

_GROUPS = ("dataset", "split", "model", "negatives", "logger")
#: The key under which a model's YAML file may name its usual teacher.
_OWN_TEACHER = "_teacher_"


def make_job(config: DictConfig, hydra: Any) -> Job:
    """Check a composed config. `hydra` is its node of Hydra's own settings."""
    values: Any = OmegaConf.to_container(config, resolve=True, throw_on_missing=True)
    for key in values:
        choice("setting", key, [*setting_names(), *MODEL_SHORTHANDS, "preset"])
    for group in _GROUPS:
        name = hydra.runtime.choices.get(group)
        require(
            name and isinstance(values.get(group), dict),
            f"The {group} settings are missing: choose one with {group}=NAME (see --help).",
        )
        require(
            "_target_" in values[group],
            f"{group}/{name}.yaml has no _target_: add the dotted name of its class or function.",
        )
        values[group] = Choice(str(name), values[group])
    require(
        isinstance(values.get("trainer"), dict), "Write the trainer's settings as trainer.KEY=."
    )
    own_teacher = values["model"].settings.pop(_OWN_TEACHER, "teacher")
    if values["teacher"] is None:
        values["teacher"] = own_teacher
    for key in ("teacher", "label"):  # Hydra reads a name such as 2024 as a number.
        values[key] = None if values[key] is None else str(values[key])

    origin = _origin(values, hydra)
    ignored = _apply_shorthands(values, origin)
    apply_fanout(values, origin.overrides)
    return Job(**{name: values[name] for name in setting_names()}, origin=origin, ignored=ignored)


def _origin(values: dict[str, Any], hydra: Any) -> Origin:
    overrides = tuple(hydra.overrides.task)
    folders = [source.path for source in hydra.runtime.config_sources if source.schema == "file"]
    config_dirs = tuple(folder for folder in folders if Path(folder) != CONF)
    split_is_open = values["split"].name == "random" and "split" not in map(key_of, overrides)
    return Origin(
        overrides,
        config_dirs,
        _tuned_file(hydra.runtime.choices.get("tuned"), values, config_dirs),
        split_follows_times=split_is_open and "time" in values["dataset"].settings,
        preset=values["preset"],
    )


def _tuned_file(name: str | None, values: dict[str, Any], config_dirs: Sequence[str]) -> str | None:
    """Hydra passes over a file of this group that is missing, also one that the user named."""
    folders = (str(CONF), *config_dirs)
    if name == "none" or any(Path(folder, f"tuned/{name}.yaml").exists() for folder in folders):
        return name
    by_default = f"{values['model'].name}/{values['dataset'].name}"
    require(name in (None, by_default), f"There is no conf/tuned/{name}.yaml.")
    return None


def _apply_shorthands(values: dict[str, Any], origin: Origin) -> list[str]:
    """Move `lr` and the like into the model's settings, and return those that it lacks.

    `lr=` comes first, then `model.lr=`, then the preset, and last the model's files.
    """
    model: Choice = values["model"]
    if origin.preset is not None:
        names = {group: values[group].name for group in ("dataset", "split", "model")}
        preset = preset_values(origin.preset, names, origin.config_dirs)
        typed = set(map(key_of, origin.overrides))
        apply_preset(model.settings, preset, typed)
        if "negatives" in preset and not any(key.split(".")[0] == "negatives" for key in typed):
            samplers = options("negatives", origin.config_dirs)
            name = choice("negatives", preset["negatives"], samplers)
            with composed([f"negatives={name}"], origin.config_dirs) as config:
                settings: Any = OmegaConf.to_container(config.negatives, resolve=True)
            values["negatives"] = Choice(name, settings)
    ignored = []
    for key in MODEL_SHORTHANDS:
        if values[key] is None:
            continue
        if key in model.settings:
            model.settings[key] = values[key]
        else:
            ignored.append(key)
    return ignored


def job_and_folder(overrides: Sequence[str], config_dirs: Sequence[str] = ()) -> tuple[Job, Path]:
    """The job that these words of a command line describe, and its run folder."""
    with composed([*implied(overrides), *overrides], config_dirs) as config:
        job = make_job(without_hydra(config), config.hydra)
        return job, Path(config.hydra.run.dir).absolute()


def with_split(job: Job, name: str) -> Job:
    """The same command with `split=NAME`."""
    overrides = [*job.origin.overrides, f"split={name}"]
    return job_and_folder(overrides, job.origin.config_dirs)[0]


def with_model(job: Job, name: str) -> Job:
    """The same job with the model `name`, at that model's own settings for the dataset and split."""
    choice("model", name, options("model", job.origin.config_dirs))
    tuned = "none" if job.origin.tuned == "none" else f"{name}/{job.dataset.name}"
    words = [f"model={name}", f"split={job.split.name}", f"tuned={tuned}"]
    with composed(words, job.origin.config_dirs) as config:
        settings: Any = OmegaConf.to_container(config.model, resolve=True)
    settings.pop(_OWN_TEACHER, None)
    if job.origin.preset is not None:
        names = job.names | {"model": name}
        preset = preset_values(job.origin.preset, names, job.origin.config_dirs)
        apply_preset(settings, preset, typed=set())
    return replace(job, model=Choice(name, settings), sampling=job.sampling | {"fanout": None})
