"""Where a job's curves and results go besides result.json."""

import csv
import time
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from pytorch_lightning.loggers import Logger

from lp_bench.checks import choice
from lp_bench.errors import LPBenchError
from lp_bench.runs.output.result import CURVES_FILE, Result, flattened
from lp_bench.runs.output.wandb_names import wandb_config, wandb_name
from lp_bench.runs.settings.job import Job
from lp_bench.storage.writing import atomic

_WRITE_SECONDS = 10


class CsvLogger(Logger):
    """Rewrites its file whole and by the clock, so it is cheap and never half-written."""

    name = "csv"
    version = 0

    def __init__(self, path: Path) -> None:
        super().__init__()
        self.path = path
        self.rows: list[Mapping[str, Any]] = []
        self._due = time.monotonic() + _WRITE_SECONDS

    def log_hyperparams(self, params: Any, *args: Any, **kwargs: Any) -> None:
        """result.json holds the settings."""

    def log_metrics(self, metrics: Mapping[str, float], step: int | None = None) -> None:
        self.rows.append(metrics)
        if time.monotonic() > self._due:
            self.finalize("running")

    def finalize(self, status: str) -> None:
        if self.rows:
            with atomic(self.path) as scratch, scratch.open("w", newline="") as file:
                writer = csv.DictWriter(file, _columns_of(self.rows))
                writer.writeheader()
                writer.writerows(self.rows)
        self._due = time.monotonic() + _WRITE_SECONDS


class WandbLogger(Logger):
    """Logs to a W&B run that is already open, under the names that W&B accepts."""

    name = "wandb"
    version = 0

    def __init__(self, run: Any) -> None:
        super().__init__()
        self.run = run

    def log_hyperparams(self, params: Any, *args: Any, **kwargs: Any) -> None:
        """The run got the settings when it began."""

    def log_metrics(self, metrics: Mapping[str, float], step: int | None = None) -> None:
        self.run.log({wandb_name(name): value for name, value in metrics.items()})


class Tracker:
    """`logger=csv`: a file of curves per seed. `sweep` is the sweep's folder, if there is one."""

    def __init__(self, job: Job, folder: Path, sweep: Path | None) -> None:
        pass

    def loggers(self, seed_folder: Path) -> list[Logger]:
        """The Lightning loggers that get one seed's learning curve."""
        return [CsvLogger(seed_folder / CURVES_FILE)]

    def finish(self, result: Result | None) -> None:
        """Called once, with None if the job failed."""


class WandbTracker(Tracker):
    """`logger=wandb`: also one W&B run per job, grouped by sweep.

    It gets settings, curves and metrics. The model and the graph go only with `artifact`.
    """

    def __init__(
        self,
        job: Job,
        folder: Path,
        sweep: Path | None,
        project: str,
        entity: str | None,
        group: str | None,
        mode: str | None,
        artifact: bool,
    ) -> None:
        import wandb

        self.artifact = artifact
        if group is None and sweep is not None:
            group = f"{sweep.parent.name}/{sweep.name}"
        if mode is not None:
            choice("logger.mode", mode, ("online", "offline"))
        try:
            self.run = wandb.init(
                project=project,
                entity=entity,
                group=group,
                name="-".join(job.names.values()),
                config=wandb_config(job.config, job.names),
                dir=folder,
                mode=mode,  # type: ignore[arg-type]
                reinit="create_new",
                settings=wandb.Settings(quiet=True, console="off", silent=sweep is not None),
            )
        except wandb.Error as error:
            reason = str(error).partition("\n")[0].rstrip(".")
            raise LPBenchError(
                f"W&B: {reason}. Run `wandb login`, or set logger.mode=offline."
            ) from error
        self.run.define_metric("train/*", step_metric="epoch")
        self.run.define_metric("valid/*", step_metric="epoch")

    def loggers(self, seed_folder: Path) -> list[Logger]:
        return [*super().loggers(seed_folder), WandbLogger(self.run)]

    def finish(self, result: Result | None) -> None:
        if result is None:
            self.run.finish(exit_code=1)
            return
        self._log_result(result)
        if self.artifact:
            self._upload(result)
        self.run.finish(exit_code=0)

    def _log_result(self, result: Result) -> None:
        import wandb

        self.run.summary.update({wandb_name(name): value for name, value in _summary(result)})
        rows = [flattened(run) for run in result["runs"]]
        columns = _columns_of(rows)
        cells = [[row.get(column) for column in columns] for row in rows]
        self.run.log({"results": wandb.Table([wandb_name(column) for column in columns], cells)})

    def _upload(self, result: Result) -> None:
        import wandb

        artifact = wandb.Artifact(f"model-{self.run.id}", type="model")
        for path in (result.path, result.model_path, result.graph_path):
            artifact.add_file(str(path), str(path.relative_to(result.folder)))
        self.run.log_artifact(artifact)


def _columns_of(rows: Sequence[Mapping[str, Any]]) -> list[Any]:
    return list(dict.fromkeys(key for row in rows for key in row))


def _summary(result: Result) -> Iterator[tuple[str, float]]:
    for stage, metrics in result["summary"].items():
        for name, spread in metrics.items():
            yield f"final/{stage}/{name}", spread["mean"]
            yield f"final/{stage}/{name}/std", spread["std"]
    yield "final/selection", result.valid_score
    yield "final/seconds", result.seconds
