"""What a job shows while it runs and when it ends."""

from pathlib import Path
from typing import Any

from rich import box
from rich.console import Console
from rich.table import Table

from lp_bench.data.splits import Split
from lp_bench.runs.output.result import Result
from lp_bench.runs.settings.config import MODEL_SETTINGS, Job


def percent(spread: dict[str, float] | None, runs: int) -> str:
    if spread is None:
        return ""
    return f"{100 * spread['mean']:.2f}" + (f" ± {100 * spread['std']:.2f}" if runs > 1 else "")


def shown(path: Path) -> Path:
    return path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path


class Screen:
    def __init__(self, quiet: bool = False) -> None:
        self.quiet = quiet
        self.console = Console(quiet=quiet, markup=False, highlight=False, emoji=False)

    def line(self, label: str, text: str) -> None:
        self.console.print(f"{label:<8}{text}", soft_wrap=True)

    def progress(self, label: str) -> str | None:
        return None if self.quiet else label

    def start(self, job: Job, split: Split) -> None:
        graph, (valid, test, _) = split.dataset.graph, split.stages
        for note in split.dataset.notes:
            self.line("Input", note)
        facts = [f"{graph.num_nodes:,} nodes", f"{graph.num_edges:,} undirected edges"]
        if graph.left is not None:
            facts[0] = f"{graph.left:,} + {graph.num_nodes - graph.left:,} nodes on two sides"
        facts += ["weighted"] * (graph.weights is not None)
        facts.append(
            f"{graph.shape.num_features:,} features" if graph.shape.num_features else "no features"
        )
        self.line("Graph", f"{job.names['dataset']}: {', '.join(facts)}")
        self.line("Split", f"{job.names['split']}: {valid.graph.num_edges:,} training edges")
        for label, stage in (("valid", valid), ("test", test)):
            each = " each" if stage.negatives.dim() == 3 else ""
            self.line(
                "",
                f"{label}: {stage.positives.shape[1]:,} target edges, "
                f"{stage.negatives.shape[-1]:,} negatives{each}, "
                f"{stage.graph.num_edges:,} message edges",
            )
        settings = [f"{k}={job.config[k]}" for k in MODEL_SETTINGS if job.config[k] is not None]
        self.line("Model", " ".join([job.names["model"], *settings]))
        for note in [*job.notes, *job.ignored_notes]:
            self.line("Note", note)

    def run(self, run: dict[str, Any], monitor: str) -> None:
        epochs = f"{run['epochs']} epochs (best: {run['best_epoch']}), " if run["epochs"] else ""
        seconds = sum(run["seconds"].values())
        score = 100 * run["valid"][monitor]
        self.line(f"Seed {run['seed']} ", f"{epochs}valid {monitor} {score:.2f}, {seconds:.1f} s")

    def end(self, result: Result) -> None:
        runs = len(result["runs"])
        columns = {stage: result["summary"][stage] for stage in ("valid", "test")}
        for name, other in result.get("beside", {}).items():
            columns[f"{name} test"] = other["summary"]["test"]
        table = Table("%", box=box.SIMPLE_HEAD)
        for title in columns:
            table.add_column(title, justify="right", style="bold" if title == "test" else None)
        for metric in columns["test"] | columns["valid"]:
            table.add_row(metric, *(percent(c.get(metric), runs) for c in columns.values()))
        self.console.print(table)
        if any(run.get("shortlist") for run in result["runs"]):
            self.line(
                "Note",
                "The lists come from shortlists, as in predict; exact_lists=true scores all pairs.",
            )
        self.line("Saved", str(shown(result.folder)))
