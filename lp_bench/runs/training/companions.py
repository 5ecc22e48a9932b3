"""Models that a job needs besides its own: a student's teacher, and baselines shown beside it."""

import warnings
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from lp_bench.checks import unknown
from lp_bench.data.splits import Split
from lp_bench.errors import LPBenchError, LPBenchWarning, require
from lp_bench.models import LinkPredictor
from lp_bench.models.protocols import NeedsTeacher
from lp_bench.models.saving import load_model, pack, unpack
from lp_bench.runs.building import build_model, build_training, model_arguments, target_of
from lp_bench.runs.output.result import Result
from lp_bench.runs.settings.composing import options
from lp_bench.runs.settings.config import with_model
from lp_bench.runs.settings.identity import file_hashes
from lp_bench.runs.settings.job import Job
from lp_bench.runs.training.checkpoint import Checkpoint
from lp_bench.runs.training.fitting import fit, monitor_of
from lp_bench.runs.training.hardware import Hardware
from lp_bench.runs.training.team_cache import cached_by_team
from lp_bench.storage.cache import Entry, cache_folder
from lp_bench.storage.code import code_digest
from lp_bench.storage.tensors import digest


class Fitted(NamedTuple):
    """A trained model, and the seconds that its training took, whenever that was."""

    model: LinkPredictor
    seconds: float


@dataclass(frozen=True)
class NamedModel:
    """A model that is trained on the job's split, at its own settings."""

    job: Job

    @property
    def name(self) -> str:
        return self.job.model.name

    @property
    def code(self) -> str:
        """A hash of the code that computes it."""
        return code_digest(self.job.code_names)

    def fitted(
        self, split: Split, hardware: Hardware, show: bool, student: NeedsTeacher | None = None
    ) -> Fitted:
        """The model, trained by this process or by an earlier one with the same data and code."""
        job = self.job
        label = self.name if show else None
        training = build_training(job, split)
        with hardware.seeded(split.seed):
            model = build_model(job, training)
            require(
                not isinstance(model, NeedsTeacher),
                f"{self.name} needs a teacher of its own: train it first and give its run folder.",
            )
            if student is not None:
                student.check_teacher(model)
            if not model.gives_logits:  # There are no weights to keep.
                return Fitted(model, fit(model, training, split, hardware).seconds)
            key = self._key(split, monitor_of(model, split))
            checkpoint = Checkpoint(
                cache_folder() / "checkpoints" / f"{key}.safetensors", self.code
            )

            def make() -> Entry:
                outcome = fit(model, training, split, hardware, (), label, checkpoint)
                tensors, header = pack(model, model_arguments(job), job.plugins)
                return tensors, header | {"seconds": outcome.seconds}

            tensors, header = cached_by_team(hardware.team, "models", key, make)
            if hardware.team.leads:
                checkpoint.path.unlink(missing_ok=True)
        return Fitted(unpack(tensors, header), header["seconds"])

    def _key(self, split: Split, monitor: str) -> str:
        """A hash of all that training sees. The test stage is no part of it."""
        job = self.job
        valid = split.stages.valid
        graphs = (split.stages.train.fingerprint, valid.graph.fingerprint)
        data = (*graphs, valid.positives, valid.negatives, split.arrivals)
        settings = [job.model.settings, job.negatives.settings, job.trainer]
        files = [file_hashes(group) for group in settings]
        return digest(*data, job.split.name, settings, files, monitor, split.seed, self.code)


@dataclass(frozen=True)
class FinishedRun:
    """A teacher from a run folder. `name` is that folder, as the user wrote it."""

    name: str
    result: Result

    @property
    def code(self) -> str | None:
        """The hash of the code that trained it, if its release recorded one."""
        return self.result["code"]["digest"]

    def check(self, split: Split) -> None:
        """Refuse a split that the run does not have."""
        self._matching_run(split)

    def fitted(
        self, split: Split, hardware: Hardware, show: bool, student: NeedsTeacher | None = None
    ) -> Fitted:
        """The model of the seed that had this split."""
        run = self._matching_run(split)
        with warnings.catch_warnings():
            warnings.simplefilter("error", LPBenchWarning)
            try:
                model = load_model(self.result.seed_model_path(run["seed"]))
            except LPBenchWarning as changed_code:
                raise LPBenchError(str(changed_code)) from changed_code
        return Fitted(model, run["seconds"].get("fit", 0.0))

    def _matching_run(self, split: Split) -> dict:
        """A model from any other split has seen edges that are held out here."""
        result = self.result
        runs = [run for run in result["runs"] if run["split_hash"] == split.hash]
        config = result["config"]
        require(
            runs,
            f"The teacher in {result.folder} was trained on another split than seed {split.seed} "
            f"gives here, so it would leak held-out edges. Use its settings "
            f"(dataset={result['dataset']} split={result['split']} seed={config.get('seed')} "
            f"runs={config.get('runs')} and the same split options), or give a model's name.",
        )
        same_seed = [run for run in runs if run["seed"] == split.seed]
        return (same_seed or runs)[0]


Companion = NamedModel | FinishedRun


def find_teacher(job: Job) -> Companion | None:
    """The teacher, if the model needs one. `teacher=` is a model's name or else a run folder."""
    cls = target_of("model", job.model.settings)
    if not issubclass(cls, NeedsTeacher):
        return None
    if job.teacher == "none":
        require(
            not getattr(cls, "needs_teacher", True),
            f"{job.model.name} cannot train with teacher=none: name a teacher, or use model=mlp.",
        )
        return None
    names = options("model", job.origin.config_dirs)
    if job.teacher in names:
        return NamedModel(with_model(job, job.teacher))
    require(
        Path(job.teacher).expanduser().is_dir(),
        f"The teacher is no run folder. {unknown('model', job.teacher, names)}",
    )
    require(not job.folds, "Each fold needs its own teacher: give teacher= a model's name.")
    return FinishedRun(job.teacher, Result.read(job.teacher))


def find_baselines(job: Job) -> list[NamedModel]:
    """The models in `beside`, without the job's own."""
    names = dict.fromkeys(name for name in job.beside if name != job.model.name)
    return [NamedModel(with_model(job, name)) for name in names]
