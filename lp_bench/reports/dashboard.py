"""The W&B workspace for runs of `logger=wandb`."""

import wandb

from lp_bench.errors import LPBenchError, needs_extra
from lp_bench.runs.output.wandb_names import wandb_name

try:
    import wandb_workspaces.reports.v2 as panels
    import wandb_workspaces.workspaces as spaces
except ImportError as error:
    raise LPBenchError(needs_extra("A dashboard", "dashboard")) from error


_SELECTION_SCORE = "final/selection"
_COMPARED_SETTINGS = ("dataset", "model", "lr", "layers", "hidden")


def workspace(entity: str, project: str, metric: str) -> spaces.Workspace:
    """Panels for the test `metric`, with the runs in order of their validation score."""
    test_score = panels.SummaryMetric(wandb_name(f"final/test/{metric}"))
    sections = [_leaderboard(test_score, metric), _against_time(test_score), _hyperparameters()]
    best_first = spaces.Ordering(spaces.Summary(_SELECTION_SCORE), ascending=False)
    return spaces.Workspace(
        entity=entity,
        project=project,
        name="lp_bench",
        sections=sections,
        runset_settings=spaces.RunsetSettings(order=[best_first]),
    )


def _leaderboard(test_score: panels.SummaryMetric, metric: str) -> spaces.Section:
    bars = panels.BarPlot(title=f"Test {metric}, in order of validation", metrics=[test_score])
    return spaces.Section(name="Leaderboard", panels=[bars], is_open=True)


def _against_time(test_score: panels.SummaryMetric) -> spaces.Section:
    plots: list = [
        panels.ScatterPlot(x=panels.SummaryMetric("final/seconds"), y=test_score, log_x=True),
        panels.LinePlot(title="Validation", x="epoch", metric_regex="^valid/"),
        panels.LinePlot(title="Loss", x="epoch", y=["train/loss"]),
    ]
    return spaces.Section(name="Accuracy against time", panels=plots, is_open=True)


def _hyperparameters() -> spaces.Section:
    axes: list = [panels.Config(name) for name in _COMPARED_SETTINGS]
    axes.append(panels.SummaryMetric(_SELECTION_SCORE))
    columns = [panels.ParallelCoordinatesPlotColumn(axis) for axis in axes]
    plots: list = [
        panels.ParallelCoordinatesPlot(columns),
        panels.ParameterImportancePlot(with_respect_to=_SELECTION_SCORE),
    ]
    return spaces.Section(name="Hyperparameters", panels=plots, is_open=True)


def publish(entity: str, project: str, metric: str) -> str:
    """Save the workspace as a view of the project, and return its address."""
    try:
        return workspace(entity, project, metric).save().url
    except (wandb.Error, ValueError) as error:
        reason = str(error).partition("\n")[0].rstrip(".")
        raise LPBenchError(
            f"W&B: {reason}. Run `wandb login`, and check entity and project."
        ) from error
