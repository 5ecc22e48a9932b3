"""What a job shows while it runs and when it ends."""

from pathlib import Path
from typing import Any

from rich import box
from rich.console import Console
from rich.table import Table

from lp_bench.data.splits import Split
from lp_bench.graph import Graph, Stage
from lp_bench.progress import in_notebook
from lp_bench.runs.output.result import PAGE_FILE, Result, metric_rows
from lp_bench.runs.settings.job import MODEL_SHORTHANDS, Job


class Screen:
    """Labelled lines on the standard output, or none if it is `quiet`. A notebook always gets bars."""

    def __init__(self, quiet: bool = False) -> None:
        self.quiet = quiet
        self.shows_progress = not quiet or in_notebook()
        self.console = Console(quiet=quiet, markup=False, highlight=False, emoji=False)
        self.introduced = False

    def line(self, label: str, text: str) -> None:
        self.console.print(f"{label:<8}{text}", soft_wrap=True)

    def progress(self, label: str) -> str | None:
        """The label for a progress bar, or None for no bar."""
        return label if self.shows_progress else None

    def introduce(self, job: Job, split: Split) -> None:
        """Say what the job runs on. Only the first call does, as the seeds are alike."""
        if self.introduced:
            return
        self.introduced = True
        for note in split.dataset.notes:
            self.line("Input", note)
        self.line("Graph", f"{job.dataset.name}: {_graph_facts(split.dataset.graph)}")
        self.line("Split", f"{job.split.name}: {split.stages.train.num_edges:,} training edges")
        self.line("", f"valid: {_stage_facts(split.stages.valid)}")
        self.line("", f"test: {_stage_facts(split.stages.test)}")
        if len(split.stages.test.groups) > 1:
            self.line("", f"test targets by row: {_group_sizes(split.stages.test)}")
        settings = job.model.settings
        shown = [f"{key}={settings[key]}" for key in MODEL_SHORTHANDS if key in settings]
        self.line("Model", " ".join([job.model.name, *shown]))
        if job.origin.tuned not in (None, "none"):
            file = f"conf/tuned/{job.origin.tuned}.yaml"
            self.line("Note", f"Defaults come from {file}; tuned=none ignores it.")

    def seed_finished(self, run: dict[str, Any], monitor: str) -> None:
        facts = []
        if run["epochs"]:
            facts.append(f"{run['epochs']} epochs (best: {run['best_epoch']})")
        facts.append(f"valid {monitor} {100 * run['valid'][monitor]:.2f}")
        facts.append(f"{sum(run['seconds'].values()):.1f} s")
        self.line(f"Seed {run['seed']} ", ", ".join(facts))

    def conclude(self, result: Result) -> None:
        """Show the table of metrics, what qualifies it, and where the run is."""
        self.console.print(_metric_table(result))
        for sentence in (*result["notes"], *result["approximations"]):
            self.line("Note", sentence)
        for name, other in result["beside"].items():
            for sentence in other["approximations"]:
                self.line("Note", f"{name}: {sentence}")
        for sentence in result["warnings"]:
            self.line("Warning", sentence)
        self.line("Saved", str(_shortened(result.folder)))

    def point_to_page(self, result: Result) -> None:
        """Say where the run's page is, if it has one."""
        page = result.folder / PAGE_FILE
        if result["config"]["page"] and page.is_file():
            self.line("Page", str(_shortened(page)))


def _graph_facts(graph: Graph) -> str:
    sizes = " + ".join(f"{len(side):,}" for side in graph.space.sides)
    facts = [f"{sizes} nodes on two sides" if graph.space.bipartite else f"{sizes} nodes"]
    kind = "directed" if graph.space.directed else "undirected"
    facts.append(f"{graph.num_edges:,} {kind} edges")
    if graph.weights is not None:
        facts.append("weighted")
    width = graph.shape.num_features
    facts.append(f"{width:,} features" if width else "no features")
    return ", ".join(facts)


def _stage_facts(stage: Stage) -> str:
    negatives = f"{stage.negatives.shape[-1]:,} negatives"
    if stage.negatives.dim() == 3:
        negatives += " each"
    targets = f"{stage.positives.shape[1]:,} target edges"
    return f"{targets}, {negatives}, {stage.graph.num_edges:,} message edges"


def _group_sizes(stage: Stage) -> str:
    counts = stage.counts().items()
    return ", ".join(f"{group or 'headline'} {sizes['positives']:,}" for group, sizes in counts)


def _metric_table(result: Result) -> Table:
    (corner, *titles), *rows = metric_rows(result)
    table = Table(box=box.SIMPLE_HEAD)
    table.add_column(corner, no_wrap=True)
    for title in titles:
        style = "bold" if title == "test" else None
        longest_word = max(map(len, title.split()))
        table.add_column(
            title, justify="right", style=style, overflow="fold", min_width=longest_word
        )
    for row in rows:
        table.add_row(*row)
    return table


def _shortened(path: Path) -> Path:
    return path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path
