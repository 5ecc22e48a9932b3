"""Models that a job fits besides its own: a student's teacher, and baselines shown beside it."""

from dataclasses import replace
from pathlib import Path

from lp_bench import __version__
from lp_bench.checks import unknown
from lp_bench.data.splits import Split
from lp_bench.errors import LPBenchError, require
from lp_bench.models import LinkPredictor
from lp_bench.models.saving import load_model, pack, unpack
from lp_bench.models.students import Student
from lp_bench.runs.building import arguments, build_model
from lp_bench.runs.output.result import MODEL_FILE, Result, seed_folder
from lp_bench.runs.output.screen import Screen
from lp_bench.runs.settings.config import Job, model_settings, options
from lp_bench.runs.training.fitting import fit, monitor_of, seeded
from lp_bench.storage.cache import cached
from lp_bench.storage.tensors import Tensors, digest


def companion_job(job: Job, name: str) -> Job:
    """The same job with the model `name`, at that model's own settings."""
    config = job.config | {"model": model_settings(job, name)}
    return replace(job, names=job.names | {"model": name}, config=config)


def fitted(
    job: Job, split: Split, trainer: dict, screen: Screen, student: Student | None = None
) -> LinkPredictor:
    """The job's model, trained on the split by this process or an earlier one."""
    name, valid = job.names["model"], split.stages.valid
    with seeded(split.seed):
        model = build_model(job, split)
        require(
            not isinstance(model, Student),
            f"{name} needs a teacher of its own: train it first and give its run folder.",
        )
        if student is not None:
            student.check_teacher(model)
        if not model.gives_logits:
            return model.eval()

        def make() -> tuple[Tensors, dict]:
            fit(model, split, trainer, progress=screen.progress(name))
            return pack(model, arguments(job.config["model"]))

        settings = (
            job.config["model"],
            job.config["trainer"],
            monitor_of(model, split),
            split.seed,
        )
        key = digest(
            valid.graph.fingerprint,
            split.arrivals,
            valid.positives,
            valid.negatives,
            settings,
            __version__,
        )
        return unpack(*cached("models", key, make))


def teacher_source(job: Job) -> Job | Result:
    """`teacher=` is a model's name or, failing that, a run folder."""
    teacher, names = str(job.config["teacher"]), options("model", job.config_dirs)
    if teacher in names:
        return companion_job(job, teacher)
    if Path(teacher).expanduser().is_dir():
        return Result.read(teacher)
    raise LPBenchError(f"The teacher is no run folder. {unknown('model', teacher, names)}")


def matching_run(result: Result, split: Split) -> Path:
    """The model of the run with this split. Any other has seen edges that are held out here."""
    runs = [run for run in result["runs"] if run["split_hash"] == split.hash]
    require(
        runs,
        f"The teacher in {result.folder} was trained on another split than seed {split.seed} gives "
        f"here, so it would leak held-out edges. Use its settings (dataset={result['dataset']} "
        f"split={result['split']} seed={result['config']['seed']} runs={result['config']['runs']} "
        "and the same split options), or give a model's name.",
    )
    run = min(runs, key=lambda run: run["seed"] != split.seed)
    return seed_folder(result.folder, run["seed"]) / MODEL_FILE


def teacher_for(
    student: Student, source: Job | Result, split: Split, trainer: dict, screen: Screen
) -> LinkPredictor:
    if isinstance(source, Job):
        return fitted(source, split, trainer, screen, student)
    with seeded(split.seed):
        return load_model(matching_run(source, split))
