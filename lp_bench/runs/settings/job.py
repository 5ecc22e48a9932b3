"""A job's settings, typed and checked. `conf/config.yaml` has their defaults and meanings."""

from dataclasses import dataclass, fields
from typing import Any, NamedTuple

from lp_bench.checks import choice, count, flag
from lp_bench.errors import require

MAX_RUNS = 1000
#: These top-level settings are short for `model.NAME`, where the model has that setting.
MODEL_SHORTHANDS = ("lr", "layers", "hidden", "patience", "normalize")
#: These stand under `dataset`, but belong to no loader.
COMMON_DATASET_KEYS = ("sample", "sample_seed", "new_share")


class Choice(NamedTuple):
    """A YAML file of one group in `conf/`: its name, and its settings with their `_target_`."""

    name: str
    settings: dict[str, Any]

    @property
    def target(self) -> str:
        """The dotted name of the class or function that the settings are for."""
        return self.settings["_target_"]


class Origin(NamedTuple):
    """What a job was composed from, so that other models and splits can be composed alike."""

    overrides: tuple[str, ...]
    config_dirs: tuple[str, ...]
    #: The file in conf/tuned that applied, "none" if those files are switched off, or None.
    tuned: str | None
    #: Whether the split was left open, and is to be `temporal` if the edges turn out to have times.
    split_follows_times: bool
    #: The preset, which also holds for the job's teacher and baselines.
    preset: str | None


@dataclass(frozen=True)
class Job:
    """One dataset, one split and one model, for one or more seeds."""

    dataset: Choice
    split: Choice
    model: Choice
    negatives: Choice
    logger: Choice
    trainer: dict[str, Any]
    sampling: dict[str, Any]

    seed: int
    runs: int
    metrics: list[str]
    exact_lists: bool
    teacher: str
    beside: list[str]
    refit: bool
    save: list[str]
    page: bool
    folds: int | None
    label: str | None
    plugin: str | None
    jobs_per_gpu: int

    origin: Origin
    #: The shorthands that were set and that this model lacks. A sweep may give them to all models.
    ignored: list[str]

    def __post_init__(self) -> None:
        count("seed", self.seed, least=0)
        count("runs", self.runs, most=MAX_RUNS)
        count("jobs_per_gpu", self.jobs_per_gpu, most=256)
        flag("exact_lists", self.exact_lists)
        flag("refit", self.refit)
        flag("page", self.page)
        if self.folds is not None:
            count("folds", self.folds, least=2, most=100)
        for name in ("metrics", "beside", "save"):
            require(
                isinstance(getattr(self, name), list), f"{name} must be a list: write {name}=[a,b]."
            )
        for item in self.save:
            choice("item in save", item, ("split", "scores"))
        require(
            self.plugin is None or isinstance(self.plugin, str),
            f"plugin={self.plugin} is not possible: name one module.",
        )

    @property
    def seeds(self) -> range:
        return range(self.seed, self.seed + self.runs)

    @property
    def names(self) -> dict[str, str]:
        """The three choices that name the job."""
        return {"dataset": self.dataset.name, "split": self.split.name, "model": self.model.name}

    @property
    def plugins(self) -> list[str]:
        """The module that `plugin` names, as a list."""
        return [] if self.plugin is None else [self.plugin]

    @property
    def code_names(self) -> list[str]:
        """The dotted names of all the code that the settings bring in."""
        choices = (self.dataset, self.split, self.model, self.negatives)
        return [chosen.target for chosen in choices] + self.plugins

    @property
    def config(self) -> dict[str, Any]:
        """The settings in effect, as result.json records them."""
        config = {}
        for name in setting_names():
            value = getattr(self, name)
            config[name] = value.settings if isinstance(value, Choice) else value
        return config | {name: self.model.settings.get(name) for name in MODEL_SHORTHANDS}


def setting_names() -> list[str]:
    """The fields of `Job` that are top-level settings."""
    return [field.name for field in fields(Job) if field.name not in ("origin", "ignored")]
