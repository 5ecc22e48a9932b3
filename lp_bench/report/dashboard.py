"""The W&B workspace for runs of `logger=wandb`."""

import wandb

from lp_bench.errors import LPBenchError

try:
    import wandb_workspaces.reports.v2 as panels
    import wandb_workspaces.workspaces as spaces
except ImportError as error:
    raise LPBenchError('This needs the dashboard extra: pip install ".[dashboard]".') from error


def workspace(entity: str, project: str, metric: str) -> spaces.Workspace:
    test, chosen = (
        panels.SummaryMetric(f"final/test/{metric}"),
        panels.SummaryMetric("final/selection"),
    )
    axes: list = [*map(panels.Config, ("dataset", "model", "lr", "layers", "hidden")), chosen]
    sections: dict[str, list] = {
        "Leaderboard": [
            panels.BarPlot(title=f"Test {metric}, in order of validation", metrics=[test])
        ],
        "Accuracy against time": [
            panels.ScatterPlot(x=panels.SummaryMetric("final/seconds"), y=test, log_x=True),
            panels.LinePlot(title="Validation", x="epoch", metric_regex="^valid/"),
            panels.LinePlot(title="Loss", x="epoch", y=["train/loss"]),
        ],
        "Hyperparameters": [
            panels.ParallelCoordinatesPlot([panels.ParallelCoordinatesPlotColumn(a) for a in axes]),
            panels.ParameterImportancePlot(with_respect_to="final/selection"),
        ],
    }
    return spaces.Workspace(
        entity=entity,
        project=project,
        name="lp_bench",
        sections=[
            spaces.Section(name=name, panels=own, is_open=True) for name, own in sections.items()
        ],
        runset_settings=spaces.RunsetSettings(
            order=[spaces.Ordering(spaces.Summary("final/selection"), ascending=False)]
        ),
    )


def publish(entity: str, project: str, metric: str) -> str:
    """Save the workspace as a view of the project, and return its address."""
    try:
        return workspace(entity, project, metric).save().url
    except (wandb.Error, ValueError) as error:
        reason = str(error).partition("\n")[0].rstrip(".")
        raise LPBenchError(
            f"W&B: {reason}. Run `wandb login`, and check entity and project."
        ) from error
