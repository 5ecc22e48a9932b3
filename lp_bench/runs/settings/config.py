"""Hydra's configuration, turned into a plain `Job`."""

import csv
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import hydra
import yaml
from hydra.core.global_hydra import GlobalHydra
from hydra.core.singleton import Singleton
from omegaconf import DictConfig, OmegaConf

from lp_bench.checks import choice, count
from lp_bench.errors import require
from lp_bench.runs.settings.overrides import (
    explained,
    implied,
    quoted,
)

# A wheel holds conf/ inside the package. A checkout has it alongside, and that copy is the live one.
_PACKAGE = Path(__file__).parents[2]
CONF = (
    _PACKAGE.parent if (_PACKAGE.parent / "conf/model/sgcn.yaml").exists() else _PACKAGE
) / "conf"

AXES = ("dataset", "split", "model")
MODEL_SETTINGS = ("lr", "layers", "hidden", "patience", "normalize")
MAX_RUNS = 1000


@dataclass(frozen=True)
class Job:
    """`names` are the chosen dataset, split and model. `config` is what they resolve to."""

    names: dict[str, str]
    config: dict[str, Any]
    notes: list[str] = field(default_factory=list)
    config_dirs: list[str] = field(default_factory=list)
    tuned: str | None = None
    ignored: list[str] = field(default_factory=list)

    @property
    def ignored_notes(self) -> list[str]:
        lacking = f"{self.names['model']} has no {' or '.join(self.ignored)} setting: ignored"
        return [lacking] if self.ignored else []

    @property
    def seeds(self) -> range:
        return range(self.config["seed"], self.config["seed"] + self.config["runs"])


def make_job(composed: DictConfig, hydra_settings: Any) -> Job:
    runtime = hydra_settings.runtime
    config: Any = OmegaConf.to_container(composed, resolve=True, throw_on_missing=True)
    for group in (*AXES, "logger", "trainer"):
        require(
            isinstance(config.get(group), dict)
            and (group == "trainer" or "_target_" in config[group]),
            f"The {group} settings are incomplete: choose one with {group}=NAME (see --help).",
        )
    count("seed", config["seed"], least=0)
    count("runs", config["runs"], most=MAX_RUNS)
    names = {axis: str(runtime.choices[axis]) for axis in AXES}
    model, ignored = config["model"], []
    sources = runtime.config_sources
    dirs = [s.path for s in sources if s.schema == "file" and Path(s.path) != CONF]
    preset = _preset(config.pop("preset"), names, dirs)
    typed = {word.partition("=")[0].lstrip("+") for word in hydra_settings.overrides.task}
    for key in MODEL_SETTINGS:
        unset = config[key] is None and f"model.{key}" not in typed
        value = preset.get(key) if unset else config[key]
        if key in model and value is not None:
            model[key] = value
        elif config[key] is not None:
            ignored.append(key)
        config[key] = model.get(key)
    notes = []
    tuned = runtime.choices.get("tuned")
    if any((Path(folder) / f"tuned/{tuned}.yaml").exists() for folder in (CONF, *dirs)):
        notes.append(f"Defaults come from conf/tuned/{tuned}.yaml; tuned=none ignores it.")
    elif tuned != "none":
        require(
            tuned == "{model}/{dataset}".format(**names), f"There is no conf/tuned/{tuned}.yaml."
        )
        tuned = None
    return Job(names, config, notes, dirs, tuned, ignored)


def _preset(name: str | None, names: dict[str, str], dirs: list[str]) -> dict[str, Any]:
    """The row of conf/presets/NAME.csv for this dataset and model, if it has one."""
    if name is None:
        return {}
    tables = {
        path.stem: path for top in (*dirs, str(CONF)) for path in Path(top).glob("presets/*.csv")
    }
    with tables[choice("preset", name, sorted(tables))].open(encoding="utf-8-sig") as file:
        rows = [
            r for r in csv.DictReader(file) if all(r[k] == names[k] for k in ("dataset", "model"))
        ]
    return {key: yaml.safe_load(text) for row in rows for key, text in row.items() if text}


def compose(overrides: Sequence[str], config_dirs: Sequence[str] = ()) -> DictConfig:
    """Compose outside `hydra.main`, also within a program that uses Hydra itself."""
    search_path = ",".join(quoted(f"file://{Path(folder).resolve()}") for folder in config_dirs)
    outer = Singleton._instances.pop(GlobalHydra, None)
    try:
        with explained(), hydra.initialize_config_dir(str(CONF), version_base="1.3"):
            words = [*overrides, f"hydra.searchpath=[{search_path}]"]
            return hydra.compose("config", words, return_hydra_config=True)
    finally:
        if outer is not None:
            Singleton._instances[GlobalHydra] = outer


def job_and_folder(overrides: Sequence[str], config_dirs: Sequence[str] = ()) -> tuple[Job, Path]:
    composed = compose([*implied(overrides), *overrides], config_dirs)
    with explained():
        job = make_job(without_hydra(composed), composed.hydra)
        return job, Path(composed.hydra.run.dir).absolute()


def without_hydra(composed: DictConfig) -> DictConfig:
    return OmegaConf.masked_copy(composed, [str(key) for key in composed if key != "hydra"])


def options(group: str, config_dirs: Sequence[str]) -> list[str]:
    """The names that `group=` accepts."""
    folders = [Path(folder) / group for folder in (str(CONF), *config_dirs)]
    return sorted({path.stem for folder in folders for path in folder.glob("*.yaml")})


def model_settings(job: Job, name: str) -> dict[str, Any]:
    """The settings that the model `name` has on the job's dataset and split."""
    choice("model", name, options("model", job.config_dirs))
    words = [f"model={name}", f"split={job.names['split']}"]
    tuned = job.tuned != "none"
    words.append(f"tuned={name}/{job.names['dataset']}" if tuned else "tuned=none")
    settings: Any = OmegaConf.to_container(compose(words, job.config_dirs).model, resolve=True)
    return settings
